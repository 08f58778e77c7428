//! From notify's events to [`Signal`]s. This runs on notify's thread.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;

use notify::event::{AccessKind, AccessMode, CreateKind, ModifyKind, RemoveKind, RenameMode};
use notify::{Event, EventKind};

use super::shared::Shared;
use super::table::{Rank, Scan};
use crate::disk::is_temp_name;
use crate::watch::signal::Signal;

pub fn dispatch(shared: &Shared, event: notify::Result<Event>) {
    let Some(Event { kind, mut paths, attrs }) = event.ok().filter(|event| !event.need_rescan()) else {
        shared.rules.invalidate();
        shared.table.lock().overflow();
        shared.work.notify_one();
        let awaited = shared.sentinel.awaited();
        (shared.sink)(Signal::Overflow);
        // The marker may be among the lost.
        return shared.sentinel.overtake(awaited);
    };
    let rename = attrs.tracker().unwrap_or(0);
    if paths.iter().any(|path| path.file_name().is_some_and(is_temp_name)) {
        return shared.own_rename.store(rename, Ordering::Relaxed);
    }
    if paths.iter().any(|path| shared.sentinel.observe(path)) {
        return;
    }
    let Some(path) = paths.pop() else { return };
    match kind {
        EventKind::Create(CreateKind::Folder) | EventKind::Remove(RemoveKind::Folder | RemoveKind::Other) => {
            folder_replaced(shared, path);
        }
        EventKind::Modify(ModifyKind::Name(RenameMode::Both)) => {
            let Some(from) = paths.pop() else { return };
            if [&from, &path].iter().any(|end| shared.table.lock().is_in_a_root(end)) {
                (shared.sink)(Signal::Renamed { from, to: path });
            }
        }
        // A watch also reports its own move, after the folder above has, and by then it has been dropped.
        EventKind::Modify(ModifyKind::Name(_))
            if attrs.tracker().is_none() && shared.table.lock().rank(&path).is_none() => {}
        EventKind::Modify(ModifyKind::Name(end)) => {
            let is_write = end == RenameMode::To && rename != shared.own_rename.load(Ordering::Relaxed);
            renamed(shared, path, end, if is_write { Signal::Written } else { Signal::Changed });
        }
        EventKind::Remove(_) => file_replaced(shared, path, Signal::Removed),
        EventKind::Create(_) => {
            file_changed(shared, path.clone(), Signal::Created);
            // No close follows the making of a link.
            if fs::symlink_metadata(&path).is_ok_and(|found| found.is_symlink() || found.nlink() > 1) {
                file_changed(shared, path, Signal::Changed);
            }
        }
        _ if is_unnamed(&path) => {}
        EventKind::Modify(ModifyKind::Metadata(_)) if shared.table.lock().is_folder(&path) => {}
        EventKind::Modify(ModifyKind::Metadata(_)) => file_changed(shared, path, Signal::Changed),
        EventKind::Access(AccessKind::Close(AccessMode::Write)) => file_changed(shared, path, Signal::Written),
        EventKind::Modify(_) => file_changed(shared, path, Signal::Touched),
        _ => {}
    }
}

/// The kernel reports a file that has no name yet as `#` and its inode number.
fn is_unnamed(path: &Path) -> bool {
    let number = path.file_name().and_then(|name| name.as_encoded_bytes().strip_prefix(b"#"));
    number.is_some_and(|number| number.iter().all(u8::is_ascii_digit)) && fs::symlink_metadata(path).is_err()
}

/// Either end of a rename. The event does not say whether a folder moved, and an exchange reports its target as moved
/// away, so what is there now decides.
fn renamed(shared: &Shared, path: PathBuf, end: RenameMode, signal: fn(PathBuf) -> Signal) {
    let was_folder = shared.table.lock().is_folder(&path);
    let found = fs::symlink_metadata(&path);
    if shared.table.lock().is_in_a_root(&path) {
        match &found {
            Ok(found) if found.is_dir() => {}
            _ if end == RenameMode::To => (shared.sink)(Signal::Created(path.clone())),
            Ok(_) => {}
            Err(_) => (shared.sink)(Signal::Departed(path.clone())),
        }
    }
    match found {
        Ok(found) if found.is_dir() => folder_replaced(shared, path),
        Ok(_) if was_folder => {
            folder_replaced(shared, path.clone());
            file_changed(shared, path, signal);
        }
        Ok(_) => file_replaced(shared, path, signal),
        Err(_) if was_folder => folder_replaced(shared, path),
        Err(_) => file_replaced(shared, path, Signal::Removed),
    }
}

fn folder_replaced(shared: &Shared, path: PathBuf) {
    let mut table = shared.table.lock();
    table.lose(&path, Rank::Inode);
    table.queue_scan(&path, Scan::Announce);
    if table.has_work() {
        shared.work.notify_one();
    }
    let suspects = if table.is_in_a_root(&path) { vec![path] } else { table.roots_beneath(&path) };
    drop(table);
    for folder in suspects {
        shared.rules.folder_replaced(&folder);
        (shared.sink)(Signal::Folder(folder));
    }
}

fn file_replaced(shared: &Shared, path: PathBuf, signal: fn(PathBuf) -> Signal) {
    let mut table = shared.table.lock();
    if table.rank(&path).is_some() {
        table.lose(&path, Rank::Inode);
        shared.work.notify_one();
    }
    drop(table);
    file_changed(shared, path, signal);
}

fn file_changed(shared: &Shared, path: PathBuf, signal: fn(PathBuf) -> Signal) {
    let mut table = shared.table.lock();
    if !table.is_in_a_root(&path) {
        return;
    }
    if let Some(folder) = path.parent().filter(|_| path.ends_with(".gitignore")) {
        shared.rules.invalidate();
        table.queue_scan(folder, Scan::Quiet);
        shared.work.notify_one();
    }
    drop(table);
    (shared.sink)(signal(path));
}
