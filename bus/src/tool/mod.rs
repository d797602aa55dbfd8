//! The rules of tool interception.

mod alias;
mod envelope;
mod ledger;
mod verdict;

pub use self::alias::ToolAlias;
pub use self::envelope::{HOST_FIELDS, arguments_of, event_for};
pub use self::ledger::{Choice, Fate, Ledger};
pub use self::verdict::Verdict;
