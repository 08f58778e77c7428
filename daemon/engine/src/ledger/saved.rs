//! A ledger as it is stored.
//!
//! These types are part of the store's format. They are apart from the working types so that those can change; a change
//! here needs a new format and a migration.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::ids::{Ids, Origin, Run};
use super::view::{PendingNotice, Seen, Standing, UnreadChange, View};
use super::{Call, Ledger, Moment, Outcome, OwnWrite};
use crate::address::Suffix;
use crate::history::{Author, History, Rev};
use crate::span::SpanMap;
use crate::{Generation, Span, Version};

/// Start and end.
type SavedSpan = (usize, usize);
/// Call and KiB served.
type SavedMoment = (u32, u32);

/// A [`Ledger`], which only has a meaning beside the history that it was saved with.
#[derive(Serialize, Deserialize)]
pub struct SavedLedger {
    view: SavedView,
    grants: SavedGrants,
    losses_told: u32,
}

/// The same in store format 1, which had marks on the agent's own lines in place of work.
#[derive(Deserialize)]
pub struct SavedLedger1 {
    view: SavedView,
    _own_lines: Vec<(SavedSpan, u32)>,
    _own_removals: Vec<(usize, u32, u64)>,
    grants: SavedGrants,
}

/// The outcome, in format 1, of a write that others had overwritten.
const OVERWRITTEN: u32 = 2;

impl SavedLedger1 {
    /// Whether the agent had a write that it could have redone because it was overwritten.
    pub fn has_lost_work(&self) -> bool {
        self.grants.writes.iter().any(|write| write[2] == OVERWRITTEN)
    }
}

impl From<SavedLedger1> for SavedLedger {
    fn from(SavedLedger1 { view, mut grants, .. }: SavedLedger1) -> Self {
        // A write that was overwritten has not been undone.
        grants.writes.iter_mut().filter(|write| write[2] == OVERWRITTEN).for_each(|write| write[2] = 0);
        Self { losses_told: view.at, view, grants }
    }
}

#[derive(Serialize, Deserialize)]
struct SavedView {
    at: u32,
    version: [u8; 32],
    told_at: u32,
    told_gone: Option<[u8; 32]>,
    pending: Option<SavedNotice>,
    seen: Vec<(SavedSpan, SavedSeen)>,
    unread: Vec<SavedChange>,
    numbers: Vec<(SavedSpan, u32)>,
}

/// What the agent may go on to do: retry, write whole, use ids and undo.
#[derive(Serialize, Deserialize)]
struct SavedGrants {
    retry_permits: Vec<(u64, u32)>,
    last_shown: Option<SavedMoment>,
    last_read: Option<u32>,
    ids: Vec<SavedRun>,
    /// Call, revision, the outcome's place in `OUTCOMES`, and the call that set it.
    writes: Vec<[u32; 4]>,
}

#[derive(Serialize, Deserialize)]
struct SavedNotice {
    agents: Vec<Option<String>>,
    formatting_only: bool,
    overwritten: bool,
    announced: bool,
}

#[derive(Serialize, Deserialize)]
struct SavedSeen {
    moment: SavedMoment,
    rev: u32,
    read: bool,
    whole: bool,
    labelled: bool,
    moved: bool,
}

#[derive(Serialize, Deserialize)]
struct SavedChange {
    hole: SavedSpan,
    was: Vec<String>,
    since: u32,
    formatting: bool,
    near: SavedMoment,
    held: Option<(SavedMoment, u32)>,
    untold: Option<usize>,
}

#[derive(Serialize, Deserialize)]
struct SavedRun {
    span: SavedSpan,
    /// Nothing if they are those of every line of the head.
    tags: Option<Vec<u8>>,
    generation: u32,
    serial: u32,
    /// The revision of issue, and the anchor.
    origin: Option<(u32, u32)>,
}

const OUTCOMES: [Outcome; 2] = [Outcome::Stands, Outcome::Undone];

fn save_moment(moment: Moment) -> SavedMoment {
    (moment.call.0, moment.served)
}

fn moment((call, served): SavedMoment) -> Moment {
    Moment { call: Call(call), served }
}

fn save_map<T: Copy + PartialEq, S>(map: &SpanMap<T>, save: impl Fn(T) -> S) -> Vec<(SavedSpan, S)> {
    map.runs().iter().map(|&(span, value)| ((span.start, span.end), save(value))).collect()
}

fn map<T: Copy + PartialEq, S>(saved: Vec<(SavedSpan, S)>, load: impl Fn(S) -> T) -> SpanMap<T> {
    saved.into_iter().map(|((start, end), value)| (Span::new(start, end), load(value))).collect()
}

impl Ledger {
    /// Its stored form.
    pub fn save(&self, history: &History) -> SavedLedger {
        let (view, head) = (&self.view, history.head());
        let agent = |author: &Author| match author {
            Author::Agent(name) => Some(name.to_string()),
            Author::Outside => None,
        };
        let unread = view.unread.iter().map(|change| SavedChange {
            hole: (change.hole.start, change.hole.end),
            was: change.was.iter().map(|text| text.to_string()).collect(),
            since: change.since.0,
            formatting: change.formatting,
            near: save_moment(change.near),
            held: change.held.map(|(moment, rev)| (save_moment(moment), rev.0)),
            untold: change.untold,
        });
        let ids = self.ids.runs.iter().map(|run| SavedRun {
            span: (run.span.start, run.span.end),
            tags: Some(run.tags_of(run.span))
                .filter(|&tags| run.span != head.span() || tags != &**head.tags())
                .map(<[u8]>::to_vec),
            generation: run.suffix.generation.0,
            serial: run.suffix.serial,
            origin: run.origin.map(|origin| (origin.issued.0, origin.anchor.0)),
        });
        let outcome =
            |write: &OwnWrite| OUTCOMES.iter().take_while(|&&outcome| outcome != write.outcome).count() as u32;
        let saved = SavedView {
            at: view.at.0,
            version: view.version.0,
            told_at: view.told_at.0,
            told_gone: view.told_gone.map(|version| version.0),
            pending: view.pending.as_ref().map(|pending| SavedNotice {
                agents: pending.authors.iter().map(agent).collect(),
                formatting_only: pending.formatting_only,
                overwritten: pending.overwritten,
                announced: pending.announced,
            }),
            seen: save_map(&view.seen, |Seen { moment, rev, standing, whole, labelled, moved }| SavedSeen {
                moment: save_moment(moment),
                rev: rev.0,
                read: standing == Standing::Read,
                whole,
                labelled,
                moved,
            }),
            unread: unread.collect(),
            numbers: save_map(&view.numbers, |rev| rev.0),
        };
        let grants = SavedGrants {
            retry_permits: view.retry_permits.iter().map(|&(address, rev)| (address, rev.0)).collect(),
            last_shown: view.last_shown.map(save_moment),
            last_read: view.last_read.map(|rev| rev.0),
            ids: ids.collect(),
            writes: self
                .writes
                .iter()
                .map(|write| [write.call.0, write.rev.0, outcome(write), write.since.0])
                .collect(),
        };
        SavedLedger { view: saved, grants, losses_told: view.losses_told.0 }
    }

    /// The reverse of [`Ledger::save`].
    pub fn load(saved: SavedLedger, history: &mut History) -> Option<Self> {
        let SavedLedger { view: saved, grants, losses_told } = saved;
        let author = |agent: Option<String>| agent.map_or(Author::Outside, |name| Author::Agent(name.into()));
        let unread = saved.unread.into_iter().map(|change| UnreadChange {
            hole: Span::new(change.hole.0, change.hole.1),
            was: change.was.iter().map(|text| history.remember(text)).collect(),
            since: Rev(change.since),
            formatting: change.formatting,
            near: moment(change.near),
            held: change.held.map(|(saved, rev)| (moment(saved), Rev(rev))),
            untold: change.untold,
        });
        let view = View {
            told_at: Rev(saved.told_at),
            told_gone: saved.told_gone.map(Version),
            pending: saved.pending.map(|SavedNotice { agents, formatting_only, overwritten, announced }| {
                let authors = agents.into_iter().map(author).collect();
                Box::new(PendingNotice { authors, formatting_only, overwritten, announced })
            }),
            seen: map(saved.seen, |seen| Seen {
                moment: moment(seen.moment),
                rev: Rev(seen.rev),
                standing: if seen.read { Standing::Read } else { Standing::Told },
                whole: seen.whole,
                labelled: seen.labelled,
                moved: seen.moved,
            }),
            unread: unread.collect(),
            numbers: map(saved.numbers, Rev),
            losses_told: Rev(losses_told),
            retry_permits: grants.retry_permits.into_iter().map(|(address, rev)| (address, Rev(rev))).collect(),
            last_shown: grants.last_shown.map(moment),
            last_read: grants.last_read.map(Rev),
            ..View::blank(Rev(saved.at), Version(saved.version))
        };
        let mut runs = Vec::with_capacity(grants.ids.len());
        for run in grants.ids {
            let span = Span::new(run.span.0, run.span.1);
            let tags = run.tags.map_or_else(|| history.head().tags().clone(), Arc::from);
            (tags.len() == span.len()).then_some(())?;
            let suffix = Suffix { generation: Generation(run.generation), serial: run.serial };
            let origin = run.origin.map(|(issued, anchor)| Origin { issued: Rev(issued), anchor: Rev(anchor) });
            runs.push(Run { span, tags, tags_from: span.start, suffix, origin });
        }
        let writes = grants.writes.into_iter().map(|[call, rev, outcome, since]| {
            Some(OwnWrite {
                call: Call(call),
                rev: Rev(rev),
                outcome: *OUTCOMES.get(outcome as usize)?,
                since: Call(since),
            })
        });
        Some(Self {
            view,
            ids: Ids { runs },
            writes: writes.collect::<Option<_>>()?,
            checked: None,
            after_dry_refusal: None,
        })
    }
}
