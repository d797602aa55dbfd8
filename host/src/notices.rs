//! The reading end of a session's notices.

use modrail_actors::notice_queue::NoticeQueue;

use crate::Notice;

/// A session's notices, in order. Each goes to one reader.
///
/// The logs of a dispatch are here before its result is returned. Unread notices take at most
/// 52 MiB, and then [`Notice::Overflowed`] counts the ones that did not fit.
///
/// ```
/// # async fn show(session: modrail::Session) {
/// let notices = session.notices();
/// while let Some(notice) = notices.next().await {
///     eprintln!("{notice}");
/// }
/// # }
/// ```
#[derive(Debug, Clone, Default)]
pub struct Notices(pub(crate) NoticeQueue);

impl Notices {
    /// The next notice, if one is waiting.
    pub fn try_next(&self) -> Option<Notice> {
        self.0.try_next()
    }

    /// Waits for the next notice. Gives `None` once the session has ended and all have been read.
    pub async fn next(&self) -> Option<Notice> {
        self.0.next().await
    }
}
