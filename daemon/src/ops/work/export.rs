//! Files as HEAD and some of the work would have them, for the commands that run git.

use std::sync::Arc;

use readledger_engine::{Author, Selection, Share, Version};
use readledger_proto::refusal::Code;
use readledger_proto::work::{Export, Exported, ExportedFile, LeftOut};

use super::scope::{self, Paths};
use crate::ops::Refusable;
use crate::ops::paths::{Guard, Target};
use crate::ops::wire::refuse;
use crate::state::LockedFile;
use crate::tracker::{Daemon, wire_author};

/// What the files of one answer may take, under the limit of a frame.
const MAX_BYTES: usize = readledger_proto::frame::MAX_BODY as usize * 7 / 8;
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
                let remark = format!("{} is in another repository, and is left out. Use --root there.", target.shown);
                exported.remarks.push(remark);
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
        let export = work.export(base.as_deref(), &selection).map_err(|c| scope::unencodable(target, c))?;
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
        let problem = format!("the files come to over {} MiB. Name fewer paths at a time.", MAX_BYTES >> 20);
        return Err(refuse(Code::OVER_LIMIT, problem));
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
        let problem =
            format!("{} is not text any more, so its lines have no authors. Commit it with git.", target.shown);
        return Err(refuse(Code::NOT_TEXT, problem));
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
        let (path, lines) = (&target.shown, if as_written == 1 { "line" } else { "lines" });
        exported.remarks.push(format!(
            "{path}: {as_written} overwritten {lines} of a larger change go in as written. --include {path} takes the file's instead."
        ));
    }
}

fn check_support(agent: &str, lacking: &[(readledger_proto::FilePath, Author)]) -> Refusable<()> {
    if lacking.is_empty() {
        return Ok(());
    }
    let (mut places, mut flags) = (Vec::new(), Vec::new());
    for (path, author) in lacking.iter().take(MAX_NAMED) {
        let (whose, flag) = match author {
            Author::Agent(name) => (format!("the work of {name}"), format!("--with {name}")),
            Author::Outside => ("outside changes".to_owned(), format!("--include {path}")),
        };
        places.push(format!("{whose} in {path}"));
        flags.extend(Some(flag).filter(|flag| !flags.contains(flag)));
    }
    let (places, flags) = (places.join(", "), flags.join(" "));
    Err(refuse(Code::RESTS_ON, format!("the work of {agent} rests on {places}. Commit that first, or add {flags}.")))
}
