//! The daemon's half of a pull: moving the files to another commit in one transaction, with everybody's changes.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use readledger_engine::{self as engine, Author, Encoding, Order, Rework, Text, Version, Work};
use readledger_proto::reply::Effect;
use readledger_proto::work::{Dropped, Incoming, MoveFiles, Obstacle, Reworked, ReworkedFile};
use readledger_wording::problem;

use super::rework::{reworked_file, skipped, unwritable};
use crate::disk::{CommitError, FileChange, Form, LoadError, PLAIN_MODE, is_executable, with_executable};
use crate::git::{CommitId, Committed};
use crate::host::Kind;
use crate::ops::paths::{Guard, Target};
use crate::ops::{Refusable, wire};
use crate::state::{Checkout, File, LockedFile, Unreadable};
use crate::tracker::{Cause, Daemon, Look, Need, Refreshed};
use crate::upkeep;

/// How long it waits for other processes to be done with the files.
const PATIENCE: Duration = Duration::from_secs(5);
/// A file is held in memory while it is moved.
const MAX_BYTES: usize = 1 << 30;

/// What is at a path, if anything is.
type Content = Option<(Vec<u8>, Form)>;

/// One file that differs between the two commits.
struct Move<'a> {
    request: &'a Incoming,
    /// They are the same unless it is renamed.
    from: Target,
    to: Target,
    old: Content,
    new: Content,
    /// As `old`, with the work that has been merged by another way.
    merged: Content,
    /// The local commits in conflict, each with its author and the file before and after it.
    dropped: Vec<(Author, [Arc<Text>; 2])>,
    /// It has been moved in the checkout, and both paths are the new one.
    has_left: bool,
}

impl Move<'_> {
    fn is_rename(&self) -> bool {
        self.from.path != self.to.path
    }
}

/// What one is to become.
struct Step<'a> {
    file: &'a Move<'a>,
    before: Content,
    after: Content,
    /// Nothing for what is not text, and is only replaced whole.
    rework: Option<Rework>,
}

pub fn move_files(daemon: &Daemon, request: &MoveFiles) -> Refusable<Reworked> {
    if daemon.config.read_only && !request.dry_run {
        return Err(problem::read_only_daemon());
    }
    let guard = Guard::of_scope(daemon, &request.scope)?;
    let checkout = daemon
        .checkout(&guard.workspace.root)
        .ok_or_else(|| problem::bad_root(&guard.workspace.root, "it is no git checkout"))?;
    let mut moves = fetch(&guard, &checkout, request)?;
    if !request.dry_run {
        fetch_dropped(daemon, &checkout, &request.dropped, &mut moves);
    }
    follow_own_moves(daemon, &guard, &mut moves);
    let began = daemon.clock.instant();
    loop {
        daemon.files_with_work(&guard.workspace.root);
        // The set puts the locks in path order.
        let paths: BTreeSet<&Path> = moves.iter().flat_map(|one| [&*one.from.path, &*one.to.path]).collect();
        let lock = |path: &Path| (path.to_owned(), daemon.lock_file(path, &guard.workspace));
        let mut files: BTreeMap<PathBuf, LockedFile> = paths.into_iter().map(lock).collect();
        let outcome = attempt(daemon, &checkout, request, &moves, &mut files);
        let paths: Vec<_> =
            files.into_values().filter(|file| file.history.work().is_some()).map(|file| file.path().clone()).collect();
        match outcome {
            Ok(done) => {
                upkeep::save_files(daemon, &paths);
                return Ok(done);
            }
            Err(CommitError::Busy(_) | CommitError::Changed(_)) if daemon.clock.elapsed(began) < PATIENCE => {
                daemon.clock.back_off(began)
            }
            Err(CommitError::Busy(path) | CommitError::Changed(path)) => return Err(problem::busy(&path.into())),
            Err(CommitError::ReadOnly(path)) => return Err(problem::read_only_file(&path.into())),
            Err(CommitError::Io { path, source }) => return Err(problem::write_failed(&path.into(), source)),
        }
    }
}

fn fetch<'a>(guard: &Guard, checkout: &Checkout, request: &'a MoveFiles) -> Refusable<Vec<Move<'a>>> {
    let target = |path: &readledger_proto::FilePath| -> Refusable<Target> {
        // The file itself may be a link, which is not to be followed.
        let (path, denied) = (path.as_path(), || problem::denied(path.as_path()));
        let folder = guard.readable(&Path::new(".").join(path.parent().ok_or_else(denied)?).into())?;
        let target = guard.admit(&folder.path.join(path.file_name().ok_or_else(denied)?)).ok_or_else(denied)?;
        Ok((*guard.allow_writing(target)?).clone())
    };
    let (mut froms, mut tos) = (Vec::new(), Vec::new());
    for file in &request.files {
        froms.push(target(file.renamed_from.as_ref().unwrap_or(&file.path))?);
        tos.push(target(&file.path)?);
    }
    let contents = |tree: &str, targets: &[Target]| -> Refusable<Vec<Content>> {
        let paths: Vec<&Path> = targets.iter().map(|target| checkout.relative(&target.path)).collect();
        let found =
            checkout.repository.files(&CommitId(tree.to_owned()), &paths, MAX_BYTES).map_err(problem::git_failed)?;
        let content = |(committed, target): (Committed, &Target)| match committed {
            Committed::File { bytes, .. } => Ok(Some((bytes, Form::File))),
            Committed::Link(bytes) => Ok(Some((bytes, Form::Symlink))),
            Committed::Absent | Committed::NotAFile => Ok(None),
            Committed::TooLarge => Err(guard.unreadable(target, &Unreadable::TooLarge(MAX_BYTES as u64))),
        };
        found.into_iter().zip(targets).map(content).collect()
    };
    let (old, new) = (contents(&request.from, &froms)?, contents(&request.to, &tos)?);
    let merged = match &request.merged {
        // The work that has been merged may be what renames a file.
        Some(tree) => {
            contents(tree, &froms)?.into_iter().zip(contents(tree, &tos)?).map(|(from, to)| from.or(to)).collect()
        }
        None => old.clone(),
    };
    let sides = old.into_iter().zip(new).zip(merged);
    let moves = request.files.iter().zip(froms.into_iter().zip(tos)).zip(sides);
    Ok(moves
        .map(|((request, (from, to)), ((old, new), merged))| Move {
            request,
            from,
            to,
            old,
            new,
            merged,
            dropped: Vec::new(),
            has_left: false,
        })
        .collect())
}

/// Sends the changes of each file after it, if it has been moved here to a path that HEAD lacks.
fn follow_own_moves(daemon: &Daemon, guard: &Guard, moves: &mut [Move]) {
    let files = daemon.files_with_work(&guard.workspace.root);
    let standing = files.iter().filter(|entry| {
        entry.lock().is_some_and(|file| file.moved_from().is_some() && file.history.head().version().is_text())
    });
    let is_shared =
        |entry: &Arc<File>| entry.lock().is_some_and(|it| it.history.work().is_some_and(Work::has_past_lives));
    let place = |entry: &Arc<File>| {
        let earlier = daemon.earlier_places(entry);
        let first = earlier.iter().position(|entry| entry.lock().is_none_or(|file| file.moved_from().is_none()))?;
        // Where several files have been, it is not known which one HEAD has.
        (!is_shared(&earlier[first])).then(|| (earlier[first].path.to_path_buf(), entry.path.to_path_buf()))
    };
    let places: BTreeMap<PathBuf, PathBuf> = standing.filter_map(place).collect();
    let taken: BTreeSet<PathBuf> = moves.iter().map(|one| one.to.path.clone()).collect();
    for one in moves.iter_mut().filter(|one| one.old.is_some() && one.new.is_some()) {
        let Some(path) = places.get(&one.from.path) else { continue };
        // The commits may make the same move.
        let is_free = if one.is_rename() { one.to.path == *path } else { !taken.contains(path) };
        let is_gone = daemon.disk.kind(&one.from.path) != Some(Kind::File);
        let is_followed = is_free && is_gone && !daemon.watch.is_ignored(&guard.workspace.root, path);
        if let Some(place) = guard.admit(path).filter(|_| is_followed).and_then(|it| guard.allow_writing(it).ok()) {
            (one.from, one.to, one.has_left) = ((*place).clone(), (*place).clone(), true);
        }
    }
}

/// Gives each file its versions around the local commits that conflict there.
fn fetch_dropped(daemon: &Daemon, checkout: &Checkout, dropped: &[Dropped], moves: &mut [Move]) {
    for Dropped { path, commit, agent } in dropped {
        let Some(one) = moves.iter_mut().find(|one| one.request.path == *path) else { continue };
        let text = |commit| daemon.committed(checkout, Some(&CommitId(commit)), &one.from.path, Encoding::Utf8);
        if let [Ok(before), Ok(after)] = [text(format!("{commit}^")), text(commit.clone())] {
            let author = agent.as_deref().map_or(Author::Outside, |name| Author::Agent(name.into()));
            one.dropped.push((author, [before, after]));
        }
    }
}

fn attempt(
    daemon: &Daemon,
    checkout: &Arc<Checkout>,
    request: &MoveFiles,
    moves: &[Move],
    files: &mut BTreeMap<PathBuf, LockedFile>,
) -> Result<Reworked, CommitError> {
    for (path, file) in &mut *files {
        if daemon.refresh(file, Look::ToWrite) == Refreshed::BeingWritten {
            return Err(CommitError::Busy(path.clone()));
        }
    }
    let (mut done, mut steps) = (Reworked::new(Vec::new(), Vec::new(), request.dry_run), Vec::new());
    for one in moves {
        let file = files.get_mut(&one.from.path).expect("every path is locked");
        match plan(daemon, checkout, one, file, moves) {
            Ok(step) => steps.extend(step),
            Err(cause) => done.skipped.push(unwritable(&one.to, &[], cause)),
        }
    }
    for step in &mut steps {
        let Move { from, to, .. } = step.file;
        let mut told = match &mut step.rework {
            Some(rework) => {
                let order = Order::Pull(engine::Incoming { to: rework.text.clone(), merged: None });
                let is_secret = daemon.has_secret_name(&files[&from.path]);
                done.skipped.extend(rework.skipped.drain(..).map(|left| skipped(from, left, &order, is_secret)));
                reworked_file(to, files[&from.path].history.head().version(), rework)
            }
            None => {
                let effect = wire::effect(step.before.is_some(), step.after.is_some());
                ReworkedFile::new(to.shown.clone(), effect, 0, 0, Vec::new())
            }
        };
        if step.file.is_rename() {
            told.effect = Effect::Moved(from.shown.clone());
        }
        done.files.push(told);
    }
    // Only lines can be set aside, since only they are kept as a loss.
    let is_barred =
        done.skipped.iter().any(|left| !request.set_aside || matches!(left.obstacle, Obstacle::Unwritable(_)));
    if is_barred {
        done.files.clear();
    } else if !request.dry_run {
        write(daemon, &steps, files)?;
    }
    Ok(done)
}

fn on_disk(daemon: &Daemon, path: &Path) -> Result<Content, String> {
    if let Some(target) = daemon.disk.read_link(path) {
        return Ok(Some((target, Form::Symlink)));
    }
    match daemon.disk.load(path, MAX_BYTES as u64) {
        Ok(opened) => Ok(Some((opened.into_bytes(), Form::File))),
        Err(LoadError::Missing) => Ok(None),
        Err(_) => Err("what is there is no file that can be read".to_owned()),
    }
}

/// Nothing if the file has been moved already. The error says what is in the way.
fn plan<'a>(
    daemon: &Daemon,
    checkout: &Arc<Checkout>,
    one: &'a Move,
    file: &mut LockedFile,
    all: &[Move],
) -> Result<Option<Step<'a>>, String> {
    let (before, head) = (on_disk(daemon, &one.from.path)?, file.history.head().clone());
    let untracked = || "an untracked file is in the way; move it away or commit it".to_owned();
    if one.is_rename()
        && !all.iter().any(|other| other.from.path == one.to.path)
        && on_disk(daemon, &one.to.path)?.is_some()
    {
        return if before.is_none() { Ok(None) } else { Err(untracked()) };
    }
    let text = |content: &Content| -> Option<Arc<Text>> {
        let committed = match content.clone() {
            Some((bytes, Form::File)) if bytes.len() <= daemon.config.max_file_bytes => {
                Committed::File { bytes, executable: false }
            }
            Some(_) => return None,
            None => Committed::Absent,
        };
        Some(daemon.text_of(committed, head.encoding()))
            .filter(|text| text.version() != Version::OPAQUE && text.round_trips())
    };
    let is_clean = file.history.work().is_none() && (before == one.old || before == one.new);
    let texts =
        (!is_clean && head.version() != Version::OPAQUE).then(|| Some((text(&one.old)?, text(&one.new)?))).flatten();
    let Some((old, to)) = texts else {
        return match [&one.old, &one.merged, &one.new].contains(&&before) {
            true => Ok(Some(Step { file: one, before, after: one.new.clone(), rework: None })),
            false if one.old.is_none() => Err(untracked()),
            false => Err("it has changed on both sides, and is not text; commit it or take the change back".to_owned()),
        };
    };
    if file.history.work().is_none() {
        daemon.count_from(file, checkout.clone(), checkout.head().map_err(|error| error.to_string())?, old);
    }
    daemon.follow_head(file, Need::Base).map_err(|error| error.to_string())?;
    file.history.begin_work();
    let incoming = engine::Incoming { to, merged: text(&one.merged).filter(|_| one.merged != one.old) };
    let order = match one.has_left {
        false => Order::Pull(incoming),
        true if before.is_some() && file.moved_from().is_some() => Order::PullAtOrigin(incoming),
        true => return Err("it has just been moved".to_owned()),
    };
    let rework = file.history.plan_rework(&order, daemon.clock.now()).expect("work has begun");
    let rework = rework.map_err(|character| format!("its encoding cannot hold {character:?}"))?;
    if one.old.is_none() && rework.skipped.iter().any(|left| left.by == Author::Outside) {
        return Err(untracked());
    }
    let after = rework.text.bytes().map(|bytes| (bytes.into(), Form::File));
    Ok(Some(Step { file: one, before, after, rework: Some(rework) }))
}

/// What one path is to go through. It may be left by one file and taken by another.
#[derive(Default)]
struct AtPath<'a> {
    leaving: Option<&'a Step<'a>>,
    arriving: Option<&'a Step<'a>>,
}

impl<'a> AtPath<'a> {
    fn change(&self, path: &'a Path, files: &BTreeMap<PathBuf, LockedFile>) -> FileChange<'a> {
        let (before, old_form) = parts(self.leaving.and_then(|step| step.before.as_ref()));
        let (after, new_form) = parts(self.arriving.and_then(|step| step.after.as_ref()));
        let mut change = FileChange { forms: (old_form, new_form), ..FileChange::new(path, before, after) };
        if let Some(step) = self.arriving {
            let from = &*step.file.from.path;
            change.chmod = new_mode(step.file.request, files[from].mode.filter(|_| step.before.is_some()));
            change.like = Some(from).filter(|from| *from != path && before.is_none());
        }
        change
    }
}

fn parts(content: Option<&(Vec<u8>, Form)>) -> (Option<&[u8]>, Form) {
    content.map_or((None, Form::File), |(bytes, form)| (Some(bytes), *form))
}

fn write(daemon: &Daemon, steps: &[Step], files: &mut BTreeMap<PathBuf, LockedFile>) -> Result<(), CommitError> {
    let mut by_path = BTreeMap::<&Path, AtPath>::new();
    for step in steps {
        by_path.entry(&step.file.from.path).or_default().leaving = Some(step);
        by_path.entry(&step.file.to.path).or_default().arriving = Some(step);
    }
    let changes: Vec<_> = by_path.iter().map(|(path, steps)| steps.change(path, files)).collect();
    let committed = daemon.disk.commit(&changes);
    for file in files.values() {
        file.entry.watch.suspect();
    }
    committed?;
    record(daemon, steps, files);
    Ok(())
}

/// Brings the histories and the work up to what has been written.
fn record(daemon: &Daemon, steps: &[Step], files: &mut BTreeMap<PathBuf, LockedFile>) {
    for Step { file: one, rework, .. } in steps.iter().filter(|step| step.file.is_rename()) {
        let file = files.get_mut(&one.from.path).expect("every path is locked");
        let footing = file.footing.clone().filter(|_| rework.is_some());
        file.history.drop_work();
        daemon.note_work(file);
        let _ = daemon.refresh(file, Look::AsItIs);
        file.note_move(one.to.path.clone());
        files.get_mut(&one.to.path).expect("every path is locked").footing = footing;
    }
    for step in steps {
        record_step(daemon, step, files.get_mut(&step.file.to.path).expect("every path is locked"));
    }
}

/// Takes a step that has been written into the history of the file that it ends at.
fn record_step(daemon: &Daemon, Step { file: one, rework, before, after }: &Step, file: &mut LockedFile) {
    match rework {
        Some(rework) => {
            daemon.advance(file, Cause::Order, |file| file.history.record_rework(rework, daemon.clock.now()))
        }
        None => _ = daemon.refresh(file, Look::AsItIs),
    }
    // A repeat after a kill finds the file as it is to be, and the losses recorded.
    for (author, sides) in one.dropped.iter().filter(|_| before != after) {
        file.history.set_aside_commit(author, sides.clone(), daemon.clock.now());
        daemon.note_work(file);
    }
    if one.is_rename() || !one.dropped.is_empty() {
        daemon.note_moved_work(file);
    }
}

/// The mode that a file ends with, if the commits differ in whether it can be run.
fn new_mode(file: &Incoming, present: Option<u32>) -> Option<u32> {
    let (was, is) = (is_executable(file.old_mode), is_executable(file.new_mode));
    (was != is).then(|| with_executable(present.unwrap_or(PLAIN_MODE), is))
}
