//! Who has done what since HEAD: the `work` tool, its twin for the person in charge, and blame.

use std::collections::BTreeMap;
use std::sync::Arc;

use readledger_engine::{Author, Selection, Share, Text, Work};
use readledger_proto::notice::is_within;
use readledger_proto::reply::Effect;
use readledger_proto::work::{self as wire, AgentWork, Blamed, BlamedLine, FileWork, GetWork, WorkReport};
use readledger_wording::{WorkRemark, problem};

use super::scope::{self, Paths};
use crate::ops::Refusable;
use crate::ops::call::AgentCall;
use crate::ops::paths::{Guard, Target};
use crate::ops::unified;
use crate::state::LockedFile;
use crate::tracker::{Daemon, Look, Need, wire_author};

/// The most definitions that are named for one file.
const MAX_DEFINITIONS: usize = 12;

struct Question<'a> {
    paths: Paths,
    /// This agent comes first.
    agent: Option<&'a str>,
    /// Others than it and its sub-agents are wanted.
    all: bool,
    diff: bool,
    definitions: bool,
}

pub fn work(call: &mut AgentCall, request: wire::Work) -> Refusable<WorkReport> {
    let (paths, agent) = (Paths::new(&call.guard, request.path.as_slice())?, Some(&*call.caller.agent));
    let mut report = report(
        call.daemon,
        &call.guard,
        &Question { paths, agent, all: request.all, diff: request.diff, definitions: true },
    )?;
    call.expect_notices();
    fit(&mut report, call.room.bytes, call.room.lines);
    Ok(report)
}

pub fn get_work(daemon: &Daemon, request: &GetWork) -> Refusable<WorkReport> {
    let guard = Guard::new(daemon, request.scope.root.as_path(), &request.scope.deny)?;
    let (paths, agent) = (Paths::new(&guard, &request.scope.paths)?, request.agent.as_deref());
    if agent.is_some() {
        scope::families(daemon, &scope::files(daemon, &guard), agent)?;
    }
    let (diff, definitions) = (request.diff, !request.skip_definitions);
    report(daemon, &guard, &Question { paths, agent, all: agent.is_none(), diff, definitions })
}

fn report(daemon: &Daemon, guard: &Guard, question: &Question) -> Refusable<WorkReport> {
    let all = scope::files(daemon, guard);
    let (mut by_agent, mut wiped, moves) = (BTreeMap::<String, Vec<FileWork>>::new(), Vec::new(), scope::moves(&all));
    for (target, entry) in all.iter().filter(|(target, _)| question.paths.admit(target)) {
        let Some(file) = scope::open(daemon, entry)? else { continue };
        let Some(work) = file.history.work() else { continue };
        for share in work.shares() {
            let Author::Agent(name) = &share.by else {
                wiped.extend((share.overwritten > 0).then(|| target.shown.clone()));
                continue;
            };
            if question.all || question.agent.is_some_and(|agent| is_within(name, agent)) {
                let mut told = file_work(target, &share);
                if question.definitions && !share.places.is_empty() {
                    told.definitions = file.history.definitions_at(&share.places);
                    told.definitions.truncate(MAX_DEFINITIONS);
                }
                if let Some(from) = scope::moved_from(&moves, target).filter(|_| share.creates) {
                    told.effect = Effect::Moved(from);
                }
                if question.diff && !daemon.is_secret(&file) {
                    told.diff = Some(diff(&file, work, name).map_err(|c| scope::unencodable(target, c))?);
                }
                by_agent.entry(name.to_string()).or_default().push(told);
            }
        }
    }
    let first = question.agent.map(|agent| (agent.to_owned(), by_agent.remove(agent).unwrap_or_default()));
    let agents = first.into_iter().chain(by_agent).map(|(name, files)| {
        let is_active = daemon.is_at_work(&name);
        AgentWork::new(name, is_active, files)
    });
    let agent = question.agent.map(str::to_owned);
    Ok(WorkReport::new(agent, scope::head(daemon, guard)?, agents.collect(), wiped, scope::remarks(daemon, guard)))
}

fn file_work(target: &Target, share: &Share) -> FileWork {
    let effect = match share {
        Share { creates: true, deletes: false, .. } => Effect::Created,
        Share { creates: false, deletes: true, .. } => Effect::Deleted,
        _ if share.stands() => Effect::Edited,
        _ => Effect::Unaltered,
    };
    let (added, removed, overwritten) = (share.added as u32, share.removed as u32, share.overwritten as u32);
    let rests_on = share.rests_on.iter().map(wire_author).collect();
    FileWork::new(target.shown.clone(), effect, added, removed, Vec::new(), overwritten, rests_on, None)
}

/// One agent's hunks, against HEAD and whatever they rest on.
fn diff(file: &LockedFile, work: &Work, agent: &Arc<str>) -> Result<String, char> {
    let base = file.footing.as_ref().and_then(|footing| footing.base.as_deref());
    let mut selection = Selection { agents: vec![agent.clone()], outside: false };
    let new: Arc<Text> = loop {
        let export = work.export(base, &selection)?;
        if export.lacks.is_empty() {
            break export.text;
        }
        for author in export.lacks {
            match author {
                Author::Agent(name) => selection.agents.push(name),
                Author::Outside => selection.outside = true,
            }
        }
    };
    selection.agents.remove(0);
    let old = work.export(base, &selection)?.text;
    Ok(String::from_utf8_lossy(&unified::hunks(old.body().as_bytes(), new.body().as_bytes())).into_owned())
}

/// Cuts the report down to the room of a reply: first its diffs, and then its last files.
fn fit(report: &mut WorkReport, bytes: usize, lines: usize) {
    let fits = |report: &WorkReport| {
        let files = report.agents.iter().flat_map(|agent| &agent.files);
        let diff_lines = files.map(|file| 1 + file.diff.as_ref().map_or(0, |diff| diff.lines().count()));
        readledger_wording::size::outcome(report) <= bytes && diff_lines.sum::<usize>() <= lines
    };
    let remarks = report.remarks.clone();
    let (mut cut_diffs, mut cut_files) = (0, 0);
    while !fits(report) {
        let files = report.agents.iter_mut().flat_map(|agent| &mut agent.files);
        if let Some(longest) =
            files.filter(|file| file.diff.is_some()).max_by_key(|file| file.diff.as_ref().map(String::len))
        {
            (longest.diff, cut_diffs) = (None, cut_diffs + 1);
        } else if let Some(agent) =
            report.agents.iter_mut().max_by_key(|agent| agent.files.len()).filter(|agent| !agent.files.is_empty())
        {
            let keep = agent.files.len() * 3 / 4;
            cut_files += agent.files.drain(keep..).count();
        } else {
            return;
        }
        let cut = match cut_files {
            0 => WorkRemark::DiffsCut(cut_diffs),
            _ => WorkRemark::FilesCut(cut_files),
        };
        report.remarks = remarks.iter().cloned().chain([cut.to_string()]).collect();
    }
}

pub fn blame(daemon: &Daemon, request: &wire::Blame) -> Refusable<Blamed> {
    let guard = Guard::new(daemon, request.scope.root.as_path(), &request.scope.deny)?;
    let [path] = &request.scope.paths[..] else { return Err(problem::blame_needs_one_file()) };
    let target = guard.readable(path)?;
    let mut file = daemon.lock_file(&target.path, &guard.workspace);
    // This look does not wait for a writer, so it always leaves the history current.
    let _ = daemon.refresh(&mut file, Look::AsItIs);
    guard.require_text(&target, &file)?;
    daemon.follow_head(&mut file, Need::Base).map_err(scope::git_failed)?;
    let (head, mut remarks) = (file.history.head().clone(), Vec::new());
    let authors = match file.history.work() {
        Some(work) => work.blame(),
        None => {
            let base = daemon.at_head(&file).map_err(scope::git_failed)?;
            remarks.extend(base.is_none().then(|| "This is no git checkout, so only work has authors.".to_owned()));
            Work::blame_without(&head, base.as_deref().unwrap_or(&head), daemon.config.language(&target.path))
        }
    };
    if authors.contains(&Some(Author::Outside)) {
        remarks.push("Outside lines are no agent's: a person or a tool wrote them, or nobody saw who did.".to_owned());
    }
    let lines = head.iter().zip(authors).zip(1..);
    let lines =
        lines.map(|((text, by), number)| BlamedLine::new(number, text.to_owned(), by.as_ref().map(wire_author)));
    Ok(Blamed::new(lines.collect(), remarks))
}
