//! Files as HEAD and some of the work would have them, for the commands that run git.

use std::collections::BTreeMap;
use std::sync::Arc;

use readledger_engine::{Author, Loss, Selection, Share, Text, Version};
use readledger_proto::FilePath;
use readledger_proto::work::{Export, Exported, ExportedFile, LeftOut, RecordCommit};
use readledger_wording::{WorkRemark, problem};

use super::holds::Holds;
use super::scope::{self, Paths};
use super::supports;
use super::wholes;
use crate::disk::is_executable;
use crate::git::CommitId;
use crate::ops::Refusable;
use crate::ops::paths::{Guard, Target};
use crate::state::{LockedFile, Origin};
use crate::tracker::{Daemon, wire_author};

/// What the files of one answer may take, under the limit of a frame.
const MAX_BYTES: usize = readledger_proto::frame::MAX_BODY * 7 / 8;

pub fn export(daemon: &Daemon, request: &Export) -> Refusable<Exported> {
    let guard = Guard::of_scope(daemon, &request.scope)?;
    // The files are taken one at a time, and must all be counted from the same commit.
    loop {
        let head = scope::head(daemon, &guard)?;
        let mut holds = Holds::new(daemon, &request.agent);
        let exported = export_at(daemon, &guard, request, head.clone(), &mut holds);
        if request.for_commit {
            holds.refuse_if_any(&guard)?;
        }
        if scope::head(daemon, &guard)? == head {
            return exported;
        }
    }
}

pub fn record_commit(daemon: &Daemon, request: &RecordCommit) -> Refusable<()> {
    Guard::new(daemon, request.root.as_path(), &[])?;
    let [by, exporter] = [&request.by, &request.exporter].map(|name| name.as_deref().map(Arc::from));
    daemon.commits.record(CommitId(request.commit.clone()), Origin { by, exporter });
    Ok(())
}

fn export_at(
    daemon: &Daemon,
    guard: &Guard,
    request: &Export,
    head: Option<String>,
    holds: &mut Holds,
) -> Refusable<Exported> {
    let (paths, include) =
        (Paths::new(daemon, guard, &request.scope.paths)?, Paths::new(daemon, guard, &request.include)?);
    let all = scope::files(daemon, guard);
    let named = [&request.agent].into_iter().chain(&request.with).map(String::as_str);
    let (agents, moves) = (scope::families(daemon, guard, named)?, scope::moves(&all));
    let checkout = daemon.checkout(&guard.workspace.root);
    let top = checkout.as_ref().map(|checkout| checkout.repository.top());
    let mut exported = Exported::new(head, Vec::new(), Vec::new(), scope::remarks(daemon, guard));
    let (mut lacking, committer) = (Vec::new(), Arc::from(&*request.agent));
    for (target, entry) in &all {
        let outside = include.hold(target);
        let agents = if outside || paths.admit(target) { agents.clone() } else { Vec::new() };
        let mut file = match scope::open(daemon, entry) {
            Ok(Some(file)) => file,
            Ok(None) => continue,
            Err(error) => {
                if outside || entry.lock().is_some_and(|file| agents.iter().any(|name| file.history.has_work_of(name)))
                {
                    return Err(problem::git_failed(error));
                }
                exported.remarks.push(WorkRemark::Unreadable(target.shown.clone(), error.to_string()).to_string());
                continue;
            }
        };
        let Some(work) = file.history.work().filter(|work| outside || !work.agents().is_empty()) else { continue };
        let (shares, base, selection) = (work.shares(), work.base().version(), Selection { agents, outside });
        let is_selected = |by: &Author| match by {
            Author::Agent(name) => selection.agents.contains(name),
            Author::Outside => outside,
        };
        let is_wanted = outside || shares.iter().any(|share| is_selected(&share.by));
        if file.footing.as_ref().map(|footing| footing.checkout.repository.top()) != top {
            exported.remarks.extend(is_wanted.then(|| WorkRemark::InOtherRepository(target.shown.clone()).to_string()));
            continue;
        }
        exported.left_out.extend(left_out(target, &shares, work.losses(), is_selected));

        let export = is_wanted.then(|| file.history.export_work(&selection)).flatten();
        let mut export = export.transpose().map_err(|c| problem::unencodable(&target.shown, c))?;
        let is_ignored = || base == Version::ABSENT && daemon.watch.is_ignored(&guard.workspace.root, &target.path);
        if export.take_if(|export| !export.lacks.is_empty() && is_ignored()).is_some() {
            exported.remarks.push(format!("{} is ignored by git, and is left out.", target.shown));
        }
        if request.for_commit {
            holds.look_at(target, &mut file, &selection.agents, export.is_some());
            file.history.expect_commit(&committer, export.as_ref());
        }
        let Some(export) = export else { continue };
        lacking.extend(export.lacks.into_iter().map(|author| (target.shown.clone(), author)));
        if base != export.text.version() {
            if file.history.head().version() == Version::OPAQUE && !wholes::is_agents(daemon, target) {
                return Err(problem::export_not_text(&target.shown));
            }
            let is_new = shares.iter().any(|share| share.creates);
            let moved_from = scope::moved_from(&moves, target).filter(|_| is_new);
            exported.files.push(exported_file(target, &file, &export.text, is_new, moved_from));
        }
    }
    let is_selected =
        |target: &Target, name: &Arc<str>| agents.contains(name) && (paths.admit(target) || include.hold(target));
    wholes::export(daemon, guard, is_selected, &mut exported)?;
    if request.for_commit {
        holds.look_at_wholes(guard, is_selected);
        holds.look_at_offers(guard, &agents, |target| paths.admit(target) && !include.hold(target));
    }
    if !lacking.is_empty() {
        return Err(supports::refusal(&request.agent, &agents, &all, lacking));
    }
    if exported.files.iter().filter_map(|file| file.bytes.as_ref()).map(Vec::len).sum::<usize>() > MAX_BYTES {
        return Err(problem::export_too_large(MAX_BYTES >> 20));
    }
    Ok(exported)
}

fn exported_file(
    target: &Target,
    file: &LockedFile,
    text: &Arc<Text>,
    is_new: bool,
    moved_from: Option<FilePath>,
) -> ExportedFile {
    // A file that HEAD has keeps its mode there: a change to that is work on the whole file.
    let executable = file.mode.filter(|_| is_new).map(is_executable);
    ExportedFile::new(target.shown.clone(), text.bytes().map(Vec::from), false, executable, moved_from)
}

/// What an export does not hold of one file: others' changes, and what the selected agents have lost.
fn left_out(target: &Target, shares: &[Share], losses: &[Loss], is_selected: impl Fn(&Author) -> bool) -> Vec<LeftOut> {
    let one = |by, (added, removed): (usize, usize), is_lost| {
        LeftOut::new(target.shown.clone(), wire_author(by), added as u32, removed as u32, is_lost)
    };
    let mut lost = BTreeMap::<&Author, (usize, usize)>::new();
    for (by, (added, removed)) in losses.iter().filter(|loss| loss.is_accident()).flat_map(|loss| &loss.lines) {
        let all = lost.entry(by).or_default();
        *all = (all.0 + added, all.1 + removed);
    }
    let others = shares.iter().filter(|share| !is_selected(&share.by));
    let others = others.map(|share| one(&share.by, (share.added, share.removed), false));
    others.chain(lost.into_iter().filter(|(by, _)| is_selected(by)).map(|(by, lines)| one(by, lines, true))).collect()
}
