//! The way that HEAD has come.

use std::time::{Duration, SystemTime};

use super::{CommitId, Head, HeadMove, MoveKind};

/// One entry of the reflog of HEAD.
pub struct Entry {
    to: Option<CommitId>,
    kind: MoveKind,
    digest: u64,
}

impl Entry {
    /// From a line of `logs/HEAD`: the old id, the new id, who and when, then a tab and the message.
    pub fn parse(line: &str) -> Self {
        let (fields, message) = line.split_once('\t').unwrap_or((line, ""));
        // Expiring an entry rewrites the old id of the next.
        let lasting = fields.split_once(' ').map_or("", |(_, rest)| rest);
        let hash = blake3::Hasher::new().update(lasting.as_bytes()).update(message.as_bytes()).finalize();
        Self {
            to: lasting.split(' ').next().and_then(CommitId::parse),
            kind: kind_of(message),
            digest: u64::from_le_bytes(*hash.as_bytes().first_chunk().expect("a hash has 32 bytes")),
        }
    }
}

/// When the entry on a line of a reflog was made. Its fields end with the seconds and the time zone.
pub fn time_of(line: &str) -> Option<SystemTime> {
    let seconds = line.split('\t').next()?.rsplit(' ').nth(1)?.parse().ok()?;
    SystemTime::UNIX_EPOCH.checked_add(Duration::from_secs(seconds))
}

/// Git begins a message with the command, as in `commit (amend): ...` or `pull --rebase (pick): ...`.
fn kind_of(message: &str) -> MoveKind {
    let action = message.split(": ").next().unwrap_or_default();
    match action.split(' ').next() {
        Some("commit") => MoveKind::Commit,
        Some("checkout") => MoveKind::Checkout,
        Some("reset") => MoveKind::Reset,
        Some("rebase") => MoveKind::Rebase,
        Some("pull") if action.ends_with(')') => MoveKind::Rebase,
        Some("pull" | "merge" | "cherry-pick" | "revert" | "am") => MoveKind::Merge,
        _ => MoveKind::Unknown,
    }
}

/// The place of a HEAD that is at `commit`, and its moves since an earlier place. The last move ends at `commit`.
pub fn follow(entries: &[Entry], commit: Option<CommitId>, since: Option<&Head>) -> (Head, Vec<HeadMove>) {
    let start = since.and_then(|since| index_after(entries, since));
    // Git writes an entry just before it moves HEAD, so the newest may not have happened yet.
    let end = entries.iter().rposition(|entry| entry.to == commit).map_or(entries.len(), |last| last + 1);
    let end = end.max(start.unwrap_or(0));

    let mut moves = Vec::new();
    for entry in &entries[start.unwrap_or(end)..end] {
        moves.extend(entry.to.clone().map(|to| HeadMove { to, kind: entry.kind }));
    }
    if let (Some(since), Some(commit)) = (since, &commit)
        && moves.last().map(|last| &last.to).or(since.commit.as_ref()) != Some(commit)
    {
        moves.push(HeadMove { to: commit.clone(), kind: MoveKind::Unknown });
    }
    let last_entry = entries[..end].last().map_or(0, |entry| entry.digest);
    (Head { commit, entries: end as u64, last_entry }, moves)
}

/// The index of the first entry after a place, unless the entry of that place has expired.
fn index_after(entries: &[Entry], place: &Head) -> Option<usize> {
    if place.entries == 0 {
        return Some(0);
    }
    let known = &entries[..entries.len().min(place.entries as usize)];
    known.iter().rposition(|entry| entry.digest == place.last_entry).map(|last| last + 1)
}
