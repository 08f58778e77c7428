//! Which of the two back ends this daemon runs on.

use std::sync::LazyLock;

/// How the daemon reaches the disk and hears of changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Backend {
    /// Leases, unnamed files and inotify.
    #[cfg(target_os = "linux")]
    Linux,
    /// Only what macOS has too.
    #[cfg(any(feature = "portable", not(target_os = "linux")))]
    Portable,
}

impl Backend {
    /// The system's own. A Linux build with the `portable` feature has both, and `READLEDGER_BACKEND` chooses.
    pub fn chosen() -> Self {
        static CHOSEN: LazyLock<Backend> = LazyLock::new(Backend::choose);
        *CHOSEN
    }

    #[cfg(target_os = "linux")]
    fn choose() -> Self {
        #[cfg(feature = "portable")]
        if std::env::var_os("READLEDGER_BACKEND").is_some_and(|name| name == "portable") {
            return Self::Portable;
        }
        Self::Linux
    }

    #[cfg(not(target_os = "linux"))]
    fn choose() -> Self {
        Self::Portable
    }
}

/// Whether a daemon started from here runs on the portable back end, as it does on macOS.
pub fn is_portable() -> bool {
    match Backend::chosen() {
        #[cfg(target_os = "linux")]
        Backend::Linux => false,
        #[cfg(any(feature = "portable", not(target_os = "linux")))]
        Backend::Portable => true,
    }
}
