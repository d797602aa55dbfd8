//! The subcommands for a Mod's author.

mod init;
mod report;
mod test;
mod validate;

pub use self::init::init;
pub use self::test::test;
pub use self::validate::validate;
