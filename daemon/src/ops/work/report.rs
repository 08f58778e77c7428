//! Who has done what since HEAD: the `work` tool, and its twin for the person in charge.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use readledger_engine::{Author, Loss, Selection, Share, Text};
use readledger_proto::FilePath;
use readledger_proto::notice::is_within;
use readledger_proto::reply::Effect;
use readledger_proto::work::{self as wire, AgentWork, FileWork, GetWork, WorkReport};
use readledger_wording::{WorkRemark, problem};

use super::scope::{self, Paths};
use crate::ops::Refusable;
use crate::ops::call::AgentCall;
use crate::ops::paths::{Guard, Target};
use crate::ops::unified;
use crate::state::{File, LockedFile};
use crate::tracker::{Daemon, wire_author};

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

impl Question<'_> {
    fn is_about(&self, name: &str) -> bool {
        self.all || self.agent.is_some_and(|agent| is_within(name, agent))
    }
}

pub fn work(call: &mut AgentCall, request: wire::Work) -> Refusable<WorkReport> {
    let (paths, agent) = (Paths::new(call.daemon, &call.guard, request.path.as_slice())?, Some(&*call.caller.agent));
    let question = Question { paths, agent, all: request.all, diff: request.diff, definitions: true };
    let mut report = report(call.daemon, &call.guard, &question)?;
    call.expect_notices();
    fit(&mut report, call.room.bytes, call.room.lines);
    Ok(report)
}

pub fn get_work(daemon: &Daemon, request: &GetWork) -> Refusable<WorkReport> {
    let guard = Guard::of_scope(daemon, &request.scope)?;
    let (paths, agent) = (Paths::new(daemon, &guard, &request.scope.paths)?, request.agent.as_deref());
    if agent.is_some() {
        // It refuses a name that no agent has.
        scope::families(daemon, &guard, agent)?;
    }
    let (diff, definitions) = (request.diff, !request.skip_definitions);
    report(daemon, &guard, &Question { paths, agent, all: agent.is_none(), diff, definitions })
}

fn report(daemon: &Daemon, guard: &Guard, question: &Question) -> Refusable<WorkReport> {
    let all = scope::files(daemon, guard);
    let (mut by_agent, mut wiped, moves) = (BTreeMap::<String, Vec<FileWork>>::new(), Vec::new(), scope::moves(&all));
    let (mut remarks, origins) = (scope::remarks(daemon, guard), origins(daemon, &all, &moves));
    for (target, entry) in all.iter().filter(|(target, _)| question.paths.admit(target)) {
        let opened = scope::open(daemon, entry).unwrap_or_else(|error| {
            remarks.push(WorkRemark::Unreadable(target.shown.clone(), error.to_string()).to_string());
            None
        });
        let Some((file, work)) = opened.as_ref().and_then(|file| Some((file, file.history.work()?))) else { continue };
        let (shares, losses) = (work.shares(), || work.losses().iter().filter(|loss| loss.is_accident()));
        if losses().any(is_wipe) {
            wiped.push(target.shown.clone());
        }
        for name in work.agents() {
            let by = Author::Agent(name.clone());
            let (share, lost) =
                (shares.iter().find(|share| share.by == by), losses().map(|loss| loss.lines_of(&by)).sum());
            if !question.is_about(&name) || (share.is_none() && lost == 0) {
                continue;
            }
            let mut told = file_work(target, share, lost);
            if let Some(share) = share.filter(|_| question.definitions) {
                told.definitions = file.history.definitions_at(&share.places);
                told.definitions.truncate(MAX_DEFINITIONS);
                let selection = Selection { agents: vec![name.clone()], outside: false };
                let export = file.history.export_work(&selection).and_then(Result::ok);
                told.rests_on = export.map_or(told.rests_on, |export| export.lacks.iter().map(wire_author).collect());
            }
            let from = scope::moved_from(&moves, target).filter(|_| share.is_some_and(|share| share.creates));
            if share.is_some() && (question.diff || question.definitions) {
                let sides = sides(file, &name).map_err(|c| problem::unencodable(&target.shown, c));
                if let Some([old, new]) = if question.diff { sides? } else { sides.unwrap_or_default() } {
                    let old = from.as_ref().and_then(|from| origins.get(from)).unwrap_or(&old);
                    compare(&mut told, old, &new, question.diff && !daemon.is_secret(file));
                }
            }
            told.effect = from.map_or(told.effect, Effect::Moved);
            by_agent.entry(name.to_string()).or_default().push(told);
        }
    }
    by_agent.values_mut().for_each(drop_old_names);
    let is_asked = |target: &Target, name: &str| question.paths.admit(target) && question.is_about(name);
    super::wholes::report(daemon, guard, is_asked, &mut by_agent);
    let first = question.agent.map(|agent| (agent.to_owned(), by_agent.remove(agent).unwrap_or_default()));
    let agents = first.into_iter().chain(by_agent).map(|(name, files)| {
        let is_active = daemon.is_at_work(&name);
        AgentWork::new(name, is_active, files)
    });
    let agent = question.agent.map(str::to_owned);
    Ok(WorkReport::new(agent, scope::head(daemon, guard)?, agents.collect(), wiped, remarks))
}

/// Whether outside changes went along with an agent's work, or by an agent's command.
fn is_wipe(loss: &Loss) -> bool {
    loss.lines.contains_key(&Author::Outside) && (loss.lines.len() > 1 || loss.culprit.is_some())
}

fn file_work(target: &Target, share: Option<&Share>, overwritten: usize) -> FileWork {
    let effect = match share {
        Some(Share { creates: true, .. }) => Effect::Created,
        Some(Share { deletes: true, .. }) => Effect::Deleted,
        Some(_) => Effect::Edited,
        None => Effect::Unaltered,
    };
    let (added, removed) = share.map_or((0, 0), |share| (share.added as u32, share.removed as u32));
    let rests_on = share.iter().flat_map(|share| &share.rests_on).map(wire_author).collect();
    FileWork::new(target.shown.clone(), effect, added, removed, Vec::new(), overwritten as u32, rests_on, None)
}

/// HEAD with whatever an agent's work rests on, and the same with that work.
fn sides(file: &LockedFile, agent: &Arc<str>) -> Result<Option<[Arc<Text>; 2]>, char> {
    let mut selection = Selection { agents: vec![agent.clone()], outside: false };
    let new = loop {
        let Some(export) = file.history.export_work(&selection).transpose()? else { return Ok(None) };
        let before = selection.clone();
        for author in export.lacks {
            match author {
                Author::Agent(name) if !selection.agents.contains(&name) => selection.agents.push(name),
                Author::Agent(_) => {}
                Author::Outside => selection.outside = true,
            }
        }
        if selection == before {
            break export.text;
        }
    };
    selection.agents.remove(0);
    Ok(file.history.export_work(&selection).transpose()?.map(|old| [old.text, new]))
}

/// Counts lines as git will, once the work is committed.
fn compare(told: &mut FileWork, old: &Text, new: &Text, with_diff: bool) {
    let [old_bytes, new_bytes] = [old, new].map(|text| text.bytes().unwrap_or_default());
    (told.lines_added, told.lines_removed) = unified::counts(&old_bytes, &new_bytes);
    let [old, new] = [old, new].map(|text| text.body().as_bytes());
    if told.lines_added + told.lines_removed == 0 {
        told.definitions.clear();
    }
    told.diff = with_diff.then(|| String::from_utf8_lossy(&unified::hunks(old, new)).into_owned());
}

/// What HEAD holds of each file that has been moved away.
fn origins(
    daemon: &Daemon,
    all: &[(Target, Arc<File>)],
    moves: &[(FilePath, PathBuf)],
) -> BTreeMap<FilePath, Arc<Text>> {
    let nobodys = Selection { agents: Vec::new(), outside: false };
    let at_head = |entry| scope::open(daemon, entry).ok()??.history.export_work(&nobodys)?.ok();
    let moved = all.iter().filter(|(target, _)| moves.iter().any(|(from, _)| *from == target.shown));
    moved.filter_map(|(target, entry)| Some((target.shown.clone(), at_head(entry)?.text))).collect()
}

/// A move is one entry, under the new name.
fn drop_old_names(files: &mut Vec<FileWork>) {
    let old_name = |file: &FileWork| if let Effect::Moved(from) = &file.effect { Some(from.clone()) } else { None };
    let moved: BTreeSet<FilePath> = files.iter().filter_map(old_name).collect();
    files.retain(|file| file.effect != Effect::Deleted || file.lines_overwritten > 0 || !moved.contains(&file.path));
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
