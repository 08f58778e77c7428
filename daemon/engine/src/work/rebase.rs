//! Giving a weave a new base. What the base holds is done, and what it lacks of the old one is an outside change.

use std::collections::BTreeSet;

use super::export::{Chosen, Selection};
use super::marks::{Cause, ChangeId, Changes, Loss, Maker, Mark, Marks};
use super::pairing::{Candidate, pair};
use super::survey::Survey;
use super::weave::{Row, Weave, pack};
use crate::revision::Rev;
use crate::{Text, Version};

/// How the rows stand to the new base.
struct Fit {
    /// The rows in the order of the new base.
    order: Vec<usize>,
    /// Rows that it holds, each with its line, in that order.
    pairs: Vec<(usize, usize)>,
}

impl Weave {
    /// `likely` are selections that the base may have been exported from. Where equal lines leave a choice, they say
    /// whose line was committed.
    pub(super) fn rebase(&mut self, head: &Text, base: &Text, likely: &[Selection]) {
        let old = self.clone();
        let mut rows = old.rows(head);
        let lines: Vec<&str> = base.iter().collect();
        let fit = old.fit(&rows, &lines, likely);
        let mut line_of = vec![None; rows.len()];
        fit.pairs.iter().for_each(|&(n, line)| line_of[n] = Some(line));

        // For each row, the lines of the base that come before it and that no row is.
        let (mut unknown, mut next) = (vec![0..0; rows.len()], 0);
        for &n in &fit.order {
            if let Some(line) = line_of[n] {
                (unknown[n], next) = (next..line, line + 1);
            }
            rows[n].home = line_of[n].unwrap_or(next);
        }
        let exists = base.version() != Version::ABSENT;
        let kept_life = old.lives.iter().position(Marks::is_present).or(old.lives.len().checked_sub(1));
        let in_base = |n| exists && Some(n) == kept_life;
        let judged = rows.iter().zip(&line_of).map(|(row, line)| (&row.marks, line.is_some()));
        let judged = judged.chain(old.lives.iter().enumerate().map(|(n, life)| (life, in_base(n))));
        let mut judge = Judge::new(&mut self.changes, judged, head.body() == base.body());

        let mut lives = old.lives.clone();
        if exists && lives.is_empty() {
            lives.push(Marks::default());
            lives[0].remove(judge.outside());
        }
        let mut numbers = 0..;
        lives.retain_mut(|life| judge.settle(life, exists && numbers.next() == kept_life.or(Some(0))));
        judge.creator = lives.iter().find(|life| life.is_present()).and_then(Marks::adder);
        judge.give_up_replaced(&mut rows, &line_of);

        let mut woven = Vec::with_capacity(rows.len());
        let rest = rows.into_iter().map(Some).zip(unknown).zip(line_of).chain([((None, next..lines.len()), None)]);
        for ((row, unknown), line) in rest {
            for home in unknown {
                let marks = Marks { added: None, removals: vec![Mark::new(judge.outside())] };
                woven.push(Row { marks, home, text: lines[home] });
            }
            if let Some(mut row) = row
                && judge.settle(&mut row.marks, line.is_some())
            {
                woven.push(row);
            }
        }
        self.strands.clear();
        pack(woven, &mut self.strands);
        self.lives = lives;
        self.tidy();
    }

    fn fit(&self, rows: &[Row], lines: &[&str], likely: &[Selection]) -> Fit {
        let exactly = |order: Vec<usize>, holds: &dyn Fn(&Row) -> bool| {
            let held: Vec<usize> = order.iter().copied().filter(|&n| holds(&rows[n])).collect();
            let is_exact = held.iter().map(|&n| rows[n].text).eq(lines.iter().copied());
            is_exact.then(|| Fit { order, pairs: held.into_iter().zip(0..).collect() })
        };
        let in_head_order: Vec<usize> = (0..rows.len()).collect();
        let mut in_base_order = in_head_order.clone();
        in_base_order.sort_by_key(|&n| rows[n].place_in_base());

        let survey = Survey::of(self, rows);
        let alone = self.agents().into_iter().map(|agent| Selection { agents: vec![agent], outside: false });
        let mut selected = likely.iter().cloned().chain(alone).filter_map(|selection| {
            let chosen = Chosen::new(self, &survey, &selection);
            exactly(chosen.order(rows), &|row| chosen.holds(row))
        });
        let exact = exactly(in_head_order.clone(), &|row| row.is_present())
            .or_else(|| exactly(in_base_order.clone(), &|row| row.marks.is_base()))
            .or_else(|| selected.next());
        exact.unwrap_or_else(|| {
            let nearest = |order: Vec<usize>| {
                let preference = |row: &Row| 2 * u32::from(row.marks.is_base()) + u32::from(row.is_present());
                let candidate = |&n: &usize| Candidate { row: n, text: rows[n].text, preference: preference(&rows[n]) };
                Fit { pairs: pair(&order.iter().map(candidate).collect::<Vec<_>>(), lines), order }
            };
            let moved = (in_head_order != in_base_order).then(|| nearest(in_head_order));
            let unmoved = nearest(in_base_order);
            moved.filter(|moved| moved.pairs.len() > unmoved.pairs.len()).unwrap_or(unmoved)
        })
    }
}

/// Decides what becomes of each row's marks, from top to bottom.
struct Judge<'a> {
    changes: &'a mut Changes,
    /// Changes of which the new base holds some part.
    committed: BTreeSet<ChangeId>,
    /// Changes with lost lines that it does not hold.
    lost: BTreeSet<ChangeId>,
    /// The outside change that the rows since the last unchanged one belong to.
    outside: Option<ChangeId>,
    /// The outside change that the last such row was given to, and the changes that have added lines since.
    open: Option<(ChangeId, Vec<ChangeId>)>,
    creator: Option<ChangeId>,
}

impl<'a> Judge<'a> {
    fn new<'m>(changes: &'a mut Changes, all: impl Iterator<Item = (&'m Marks, bool)>, is_head: bool) -> Self {
        let (mut committed, mut lost) = (BTreeSet::new(), BTreeSet::new());
        for (marks, in_base) in all {
            match marks.added {
                Some(added) if in_base => committed.extend([added.change]),
                Some(added) if !added.stands() => lost.extend([added.change]),
                None if !in_base => committed.extend(marks.removers()),
                _ => {}
            }
        }
        if is_head {
            committed.extend(changes.all.keys());
        }
        Self { changes, committed, lost, outside: None, open: None, creator: None }
    }

    /// It is older than any loss, since it was there unnoticed.
    fn outside(&mut self) -> ChangeId {
        *self.outside.get_or_insert_with(|| self.changes.add(Maker::Outside, Rev::default()))
    }

    /// Says whether the row is still wanted.
    fn settle(&mut self, marks: &mut Marks, in_base: bool) -> bool {
        let was_present = marks.is_present();
        if in_base {
            marks.added = None;
            if was_present {
                (self.outside, self.open) = (None, None);
            } else if marks.is_present() {
                marks.remove(self.outside());
            }
            return true;
        }
        for mark in marks.all().filter(|_| self.creator.is_some()) {
            self.changes.put_within(mark.change, self.creator.unwrap_or(mark.change));
        }
        if let Some(added) = marks.added {
            if let Some((_, inside)) = &mut self.open {
                inside.push(added.change);
            }
            let is_done = |change| self.committed.contains(&change);
            let is_spent = marks.removers().any(is_done) || (marks.is_draft() && is_done(added.change));
            // Only the agent's own later commit could take a removal of its own line to be done.
            return was_present || !is_spent || !(added.stands() || marks.is_draft());
        }
        // The base has lost a line. Lost work that had removed it may come back, along with the old base.
        marks.removals.retain(|mark| self.changes.is_agents(mark.change) || mark.stands());
        let waits = marks.removals.iter().any(|mark| self.lost.contains(&mark.change));
        let is_restyled = !was_present && marks.removers().any(|change| !self.committed.contains(&change));
        if !was_present && !waits && !is_restyled {
            return false;
        }
        if !waits {
            marks.removals.retain(Mark::stands);
        }
        let outside = self.outside();
        for change in self.open.replace((outside, Vec::new())).into_iter().flat_map(|(_, inside)| inside) {
            self.changes.put_within(change, outside);
        }
        marks.added = Some(Mark::new(outside));
        true
    }

    /// Lost lines are not wanted back once what was written in their place is committed.
    fn give_up_replaced(&self, rows: &mut [Row], line_of: &[Option<usize>]) {
        let committed = rows.iter().zip(line_of).filter_map(|(row, line)| row.marks.adder().filter(|_| line.is_some()));
        let newer = committed.map(|change| &self.changes[change]);
        let replaced: BTreeSet<(ChangeId, Rev)> =
            newer.flat_map(|change| change.within.iter().map(|&outer| (outer, change.made))).collect();
        for added in rows.iter_mut().filter_map(|row| row.marks.added.as_mut()) {
            if let Some(loss) = added.lost.filter(|loss| replaced.contains(&(added.change, loss.at))) {
                added.lost = Some(Loss { cause: Cause::Replaced, ..loss });
            }
        }
    }
}
