//! The reasons for which a tool should stop, as one thing to watch.

use tokio_util::sync::CancellationToken;

/// Tells a tool or a question that nobody waits for it any more: a Mod has answered without it, or
/// its call was cancelled.
#[derive(Debug, Clone, Default)]
pub struct Cancellation(Vec<CancellationToken>);

impl Cancellation {
    pub(crate) fn or(&self, token: Option<&CancellationToken>) -> Self {
        Self(self.0.iter().chain(token).cloned().collect())
    }

    /// Whether it has come.
    pub fn is_cancelled(&self) -> bool {
        self.0.iter().any(CancellationToken::is_cancelled)
    }

    /// Waits until it comes.
    pub async fn cancelled(&self) {
        if self.0.is_empty() {
            return std::future::pending().await;
        }
        futures::future::select_all(self.0.iter().map(|token| Box::pin(token.cancelled()))).await;
    }

    /// Runs `work`, and drops it if the cancellation comes first.
    pub async fn run_until_cancelled<F: Future>(&self, work: F) -> Option<F::Output> {
        if self.is_cancelled() {
            return None;
        }
        tokio::select! {
            biased;
            output = work => Some(output),
            () = self.cancelled() => None,
        }
    }
}
