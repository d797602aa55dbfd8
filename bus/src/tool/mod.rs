//! The rules of tool interception.

mod alias;
mod envelope;
mod ledger;
mod standard;
mod table;
mod turns;
mod verdict;

pub use self::alias::{ToolAlias, Translation};
pub use self::envelope::{HOST_FIELDS, arguments_of, event_for};
pub(crate) use self::ledger::keep_in_step;
pub use self::ledger::{Choice, Fate, Ledger};
pub use self::standard::{Parameter, Standard, text_of, with_text};
pub use self::table::{ModTool, ToolTable, ToolTableError};
pub use self::turns::Turns;
pub use self::verdict::Verdict;
