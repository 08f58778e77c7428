//! The points at which tests make a commit fail, crash or meet another writer. Outside tests they compile to nothing.

/// A point in a commit, just before the action that it names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FaultPoint {
    Log,
    MakeFolder,
    Write,
    Sync,
    Name,
    Guard,
    Apply,
    /// Between the calls of an exchange that is made of several.
    Shuffle,
    /// Between the calls of a rewrite in place.
    Overwrite,
    Confirm,
    Flush,
    Seal,
    Tidy,
}

/// Something that a kernel or a file system may lack.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
pub enum Feature {
    Openat2,
    UnnamedFiles,
    RenameFlags,
    Leases,
    Links,
}

#[cfg(not(test))]
pub fn reach(_step: FaultPoint) -> std::io::Result<()> {
    Ok(())
}

#[cfg(not(test))]
pub fn require(_feature: Feature) -> rustix::io::Result<()> {
    Ok(())
}

#[cfg(test)]
pub use injected::{reach, require, with_hook, without};

#[cfg(test)]
mod injected {
    use std::cell::{Cell, RefCell};
    use std::io;

    use super::{FaultPoint, Feature};

    type Hook = Box<dyn FnMut(FaultPoint) -> io::Result<()>>;

    thread_local! {
        static HOOK: RefCell<Option<Hook>> = const { RefCell::new(None) };
        static MISSING: Cell<&'static [Feature]> = const { Cell::new(&[]) };
    }

    pub fn reach(step: FaultPoint) -> io::Result<()> {
        HOOK.with_borrow_mut(|hook| hook.as_mut().map_or(Ok(()), |hook| hook(step)))
    }

    pub fn require(feature: Feature) -> rustix::io::Result<()> {
        if MISSING.get().contains(&feature) { Err(rustix::io::Errno::NOSYS) } else { Ok(()) }
    }

    /// Calls `hook` at each step that `run` reaches on this thread.
    pub fn with_hook<T>(hook: impl FnMut(FaultPoint) -> io::Result<()> + 'static, run: impl FnOnce() -> T) -> T {
        HOOK.set(Some(Box::new(hook)));
        let result = run();
        HOOK.set(None);
        result
    }

    /// Hides `features` from `run`.
    pub fn without<T>(features: &'static [Feature], run: impl FnOnce() -> T) -> T {
        MISSING.set(features);
        let result = run();
        MISSING.set(&[]);
        result
    }
}
