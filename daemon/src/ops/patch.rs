//! `patch`. Its sections apply one after another, so those that name one file are first joined into one job.

use std::collections::BTreeMap;
use std::path::PathBuf;

use readledger_engine::patch::{self, Action, Section};
use readledger_engine::{Item, Overwrite};
use readledger_proto::request::Patch;
use readledger_wording::problem;

use super::Refusable;
use super::batch::{Batch, Job};
use super::call::AgentCall;
use super::paths::Writable;
use super::write::check_size;
use crate::host::Kind;

pub fn patch(call: &mut AgentCall, request: Patch) -> Refusable<Batch> {
    call.is_dry_run = request.dry_run;
    let sections = patch::parse(&request.text).map_err(problem::malformed_patch)?;
    let size = |section: &Section| match &section.action {
        Action::Update { hunks, .. } => hunks.len().max(1),
        _ => 1,
    };
    check_size(sections.iter().map(size).sum())?;
    let mut jobs = Jobs { call, by_path: BTreeMap::new() };
    let mut batch = Batch::new(Some("hunk"));
    for section in sections {
        if let Err(refusal) = jobs.add_section(section) {
            batch.failures.add(&refusal, refusal.item.map(|item| item as usize).as_slice());
        }
    }
    for (target, job) in jobs.by_path.into_values() {
        batch.add(target, job)?;
    }
    Ok(batch)
}

struct Jobs<'a, 'b> {
    call: &'a AgentCall<'b>,
    by_path: BTreeMap<PathBuf, (Writable, Job)>,
}

impl Jobs<'_, '_> {
    fn add_section(&mut self, Section { path, action }: Section) -> Refusable<()> {
        let target = self.call.guard.writable(&path.as_str().into())?;
        let (move_to, items) = match action {
            Action::Add(content) => return self.add(target, Job::Write(content, Overwrite::IfHeld)),
            Action::Delete => return self.refuse_link(&path).and_then(|()| self.add(target, Job::Delete)),
            Action::Update { move_to, hunks } => (move_to, patch::items(hunks)),
        };
        match move_to.map(|to| self.call.guard.writable(&to.into())).transpose()? {
            Some(to) if to.path != target.path => {
                self.refuse_link(&path)?;
                self.add(target.clone(), Job::Depart { items, to: to.path.clone(), successor: None })?;
                self.add(to, Job::Arrive((*target).clone()))
            }
            _ => self.add(target, Job::Edit(items)),
        }
    }

    fn add(&mut self, target: Writable, job: Job) -> Refusable<()> {
        let joined = match (self.by_path.remove(&target.path).map(|(_, earlier)| earlier), job) {
            (None, job) => job,
            (Some(Job::Delete), job @ (Job::Write(..) | Job::Arrive(_))) => job,
            (Some(Job::Edit(earlier)), Job::Edit(items)) => Job::Edit([earlier, items].concat()),
            (Some(Job::Edit(earlier)), Job::Depart { items, to, successor }) => {
                Job::Depart { items: [earlier, items].concat(), to, successor }
            }
            (Some(Job::Write(content, overwrite)), Job::Edit(items)) => {
                Job::Write(self.edited(&target, &content, &items)?, overwrite)
            }
            (Some(Job::Depart { items, to, successor: None }), Job::Write(content, _)) => {
                Job::Depart { items, to, successor: Some(content) }
            }
            (Some(Job::Depart { items, to, successor: Some(content) }), Job::Edit(more)) => {
                Job::Depart { items, to, successor: Some(self.edited(&target, &content, &more)?) }
            }
            (Some(Job::Arrive(from)), Job::Edit(more)) => {
                if let Some((_, Job::Depart { items, .. })) = self.by_path.get_mut(&from.path) {
                    items.extend(more);
                }
                Job::Arrive(from)
            }
            _ => return Err(problem::two_things(&target.shown)),
        };
        self.by_path.insert(target.path.clone(), (target, joined));
        Ok(())
    }

    /// The text of a file that the patch adds, after a later update.
    fn edited(&self, target: &Writable, content: &str, items: &[Item]) -> Refusable<String> {
        patch::apply(content, items, &self.call.reader(None), self.call.rules()).map_err(|hunk| {
            let mut refusal = problem::not_in_added_file(&target.shown);
            refusal.item = Some(hunk as u32);
            refusal
        })
    }

    /// Every other operation goes through a symlink, but deleting or moving what it points to is never what was meant.
    fn refuse_link(&self, path: &str) -> Refusable<()> {
        if self.call.daemon.disk.kind(&self.call.guard.workspace.root.join(path)) == Some(Kind::Symlink) {
            return Err(problem::symlink_in_patch(path.as_ref()));
        }
        Ok(())
    }
}
