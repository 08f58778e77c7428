//! Files as HEAD and some of the work would have them, for the commands that run git.

use std::sync::Arc;

use readledger_engine::{Author, Selection, Share, Version};
use readledger_proto::work::{Export, Exported, ExportedFile, LeftOut, RecordCommit};
use readledger_wording::{WorkRemark, problem};

use super::scope::{self, Paths};
use crate::git::CommitId;
use crate::ops::Refusable;
use crate::ops::paths::{Guard, Target};
use crate::state::LockedFile;
use crate::tracker::{Daemon, wire_author};

/// What the files of one answer may take, under the limit of a frame.
const MAX_BYTES: usize = readledger_proto::frame::MAX_BODY * 7 / 8;
/// The most files that a refusal names.
const MAX_NAMED: usize = 10;

pub fn export(daemon: &Daemon, request: &Export) -> Refusable<Exported> {
    let guard = Guard::new(daemon, request.scope.root.as_path(), &request.scope.deny)?;
    // The files are taken one at a time, and must all be counted from the same commit.
    loop {
        let head = scope::head(daemon, &guard)?;
        let exported = export_at(daemon, &guard, request, head.clone());
        if scope::head(daemon, &guard)? == head {
            return exported;
        }
    }
}

pub fn record_commit(daemon: &Daemon, request: RecordCommit) -> Refusable<()> {
    Guard::new(daemon, request.root.as_path(), &[])?;
    daemon.commits.record(CommitId(request.commit), request.agent.into());
    Ok(())
}

fn export_at(daemon: &Daemon, guard: &Guard, request: &Export, head: Option<String>) -> Refusable<Exported> {
    let (paths, include) = (Paths::new(guard, &request.scope.paths)?, Paths::new(guard, &request.include)?);
    let all = scope::files(daemon, guard);
    let named = [&request.agent].into_iter().chain(&request.with).map(String::as_str);
    let (agents, moves) = (scope::families(daemon, &all, named)?, scope::moves(&all));
    let checkout = daemon.checkout(&guard.workspace.root);
    let (mut exported, mut lacking) =
        (Exported::new(head, Vec::new(), Vec::new(), scope::remarks(daemon, guard)), Vec::new());
    for (target, entry) in &all {
        let Some(mut file) = scope::open(daemon, entry)? else { continue };
        let Some(work) = file.history.work() else { continue };
        let (shares, outside) = (work.shares(), include.hold(target));
        let agents = if outside || paths.admit(target) { agents.clone() } else { Vec::new() };
        let selection = Selection { agents, outside };
        let is_selected = |share: &Share| match &share.by {
            Author::Agent(name) => selection.agents.contains(name),
            Author::Outside => outside,
        };
        let is_wanted = outside || shares.iter().any(|share| is_selected(share) && share.stands());
        if file.footing.as_ref().map(|footing| footing.checkout.repository.top())
            != checkout.as_ref().map(|checkout| checkout.repository.top())
        {
            if is_wanted {
                exported.remarks.push(WorkRemark::InOtherRepository(target.shown.clone()).to_string());
            }
            continue;
        }
        for share in &shares {
            leave_out(&mut exported, target, share, is_selected(share), outside);
        }
        if !is_wanted {
            continue;
        }
        let base = file.footing.as_ref().and_then(|footing| footing.base.clone());
        let Some(export) = file.history.export_work(base.as_deref(), &selection) else { continue };
        let export = export.map_err(|c| scope::unencodable(target, c))?;
        let is_untracked = base.as_ref().is_some_and(|base| base.version() == Version::ABSENT);
        if is_untracked && !export.lacks.is_empty() && daemon.watch.is_ignored(&guard.workspace.root, &target.path) {
            exported.remarks.push(format!("{} is ignored by git, and is left out.", target.shown));
            continue;
        }
        lacking.extend(export.lacks.into_iter().map(|author| (target.shown.clone(), author)));
        if base.is_none_or(|base| base.version() != export.text.version()) {
            let is_new = shares.iter().any(|share| share.creates);
            let moved_from = scope::moved_from(&moves, target).filter(|_| is_new);
            exported.files.push(exported_file(target, &file, &export.text, is_new, moved_from)?);
            file.history.expect_commit(&selection);
        }
    }
    check_support(&request.agent, &lacking)?;
    if exported.files.iter().filter_map(|file| file.bytes.as_ref()).map(Vec::len).sum::<usize>() > MAX_BYTES {
        return Err(problem::export_too_large(MAX_BYTES >> 20));
    }
    Ok(exported)
}

fn exported_file(
    target: &Target,
    file: &LockedFile,
    text: &Arc<readledger_engine::Text>,
    is_new: bool,
    moved_from: Option<readledger_proto::FilePath>,
) -> Refusable<ExportedFile> {
    if file.history.head().version() == Version::OPAQUE {
        return Err(problem::export_not_text(&target.shown));
    }
    // A file that HEAD has keeps its mode there: changing that is an outside change.
    let executable = file.mode.filter(|_| is_new).map(|mode| mode & 0o100 != 0);
    Ok(ExportedFile::new(target.shown.clone(), text.bytes().map(Vec::from), false, executable, moved_from))
}

/// Lists what the export does not hold of one share.
fn leave_out(exported: &mut Exported, target: &Target, share: &Share, is_selected: bool, with_outside: bool) {
    let (path, by) = (target.shown.clone(), wire_author(&share.by));
    if !is_selected && share.stands() {
        exported.left_out.push(LeftOut::new(path, by, share.added as u32, share.removed as u32, false));
    } else if is_selected && share.gone != (0, 0) {
        exported.left_out.push(LeftOut::new(path, by, share.gone.0 as u32, share.gone.1 as u32, true));
    }
    let as_written = share.overwritten.saturating_sub(share.gone.0.max(share.gone.1));
    if is_selected && as_written > 0 && !with_outside {
        exported.remarks.push(WorkRemark::AsWritten(target.shown.clone(), as_written).to_string());
    }
}

fn check_support(agent: &str, lacking: &[(readledger_proto::FilePath, Author)]) -> Refusable<()> {
    if lacking.is_empty() {
        return Ok(());
    }
    let named = lacking.iter().take(MAX_NAMED).map(|(path, author)| (path.clone(), wire_author(author)));
    Err(problem::rests_on(agent, &named.collect::<Vec<_>>()))
}
