//! Finding the rows that some lines are, where equal lines leave a choice.

use std::collections::BTreeSet;

use super::marks::{ChangeId, LossKind, Mark, Marks};
use super::weave::Row;
use super::weaver::Weaver;
use super::words::has_words;
use crate::align::sure_pairs;
use crate::syntax::key;

/// The largest table that is filled in. A larger problem is first cut at the pairs that are beyond doubt.
const MAX_CELLS: usize = 1 << 18;
/// What any pair is worth, so that a preference decides only between pairings of about the same length.
const PAIR: u32 = 64;

/// A row that a line could be.
#[derive(Clone, Copy)]
pub(super) struct Candidate<'a> {
    pub row: usize,
    pub text: &'a str,
    /// From 0 to 5: how much it is preferred to an equal one.
    pub preference: u32,
}

impl Weaver<'_, '_> {
    /// The lines that stay or come back, each pair as the index of the row and that of the line.
    pub fn pairs(&self, rows: &[Row], lines: &[&str]) -> Vec<(usize, usize)> {
        let final_drafts = rows.iter().filter(|row| !row.marks.is_draft()).filter_map(|row| row.marks.adder());
        let work: BTreeSet<ChangeId> = final_drafts.filter(|&change| self.changes.is_agents(change)).collect();
        let is_work = |marks: &Marks| marks.adder().is_some_and(|change| work.contains(&change));
        // A draft comes back only in place of a later one.
        let is_candidate = |marks: &Marks| {
            // A line of an earlier base is still wanted by the lost work that had replaced it.
            let is_replaced = |mark: &Mark| mark.is_lost_by(LossKind::Replaced);
            let is_given_up = marks
                .added
                .filter(is_replaced)
                .is_some_and(|added| self.changes.is_agents(added.change) || marks.removals.iter().all(is_replaced));
            self.may_bring_back(marks) && !is_given_up && (!marks.is_draft() || is_work(marks))
        };
        // Lines that come back are most likely those that went last, and least likely a draft.
        let went = |marks: &Marks| marks.stood_until().or(marks.removers().map(|id| self.changes[id].made).max());
        let last = rows.iter().filter(|row| !row.marks.is_base()).filter_map(|row| went(&row.marks)).max();
        let preference = |marks: &Marks| match went(marks) {
            _ if marks.is_present() => 4 + u32::from(marks.is_base()),
            _ if marks.is_base() => 3,
            _ if marks.is_draft() => 0,
            at => 1 + u32::from(at == last),
        };
        let pair_among = |is_wanted: &dyn Fn(&Marks) -> bool| {
            let wanted = rows.iter().enumerate().filter(|(_, row)| is_candidate(&row.marks) && is_wanted(&row.marks));
            let candidates =
                wanted.map(|(n, row)| Candidate { row: n, text: row.text, preference: preference(&row.marks) });
            pair(&candidates.collect::<Vec<_>>(), lines)
        };
        let pairs = pair_among(&|_| true);
        if pairs.len() == lines.len() {
            return pairs;
        }
        // Half of a draft or of an old outside change is worth nothing, and would tie the new lines to its other half.
        let pairs = pair_among(&|marks| {
            !marks.is_draft() && (marks.added.is_none_or(|added| added.stands()) || is_work(marks))
        });
        // Among new lines, a bracket or a blank line is like an absent one by chance.
        let runs = pairs.chunk_by(|a, b| a.1 + 1 == b.1 && rows[a.0].is_present() == rows[b.0].is_present());
        let is_sure = |run: &&[(usize, usize)]| run.iter().any(|&(i, j)| rows[i].is_present() || has_words(lines[j]));
        runs.filter(is_sure).flatten().copied().collect()
    }
}

/// As many rows and lines as can be paired in order, each pair as the row and the line's index.
pub(super) fn pair(candidates: &[Candidate], lines: &[&str]) -> Vec<(usize, usize)> {
    let mut cuts = Vec::new();
    if candidates.len() * lines.len() > MAX_CELLS {
        let rows: Vec<u64> = candidates.iter().map(|candidate| key(candidate.text)).collect();
        cuts = sure_pairs(&rows, &lines.iter().map(key).collect::<Vec<u64>>());
        cuts.retain(|&(i, j)| candidates[i].text == lines[j]);
    }
    let (mut pairs, mut from) = (Vec::new(), (0, 0));
    for (i, j) in cuts.into_iter().chain([(candidates.len(), lines.len())]) {
        let between = best(&candidates[from.0..i], &lines[from.1..j]);
        pairs.extend(between.into_iter().map(|(row, line)| (row, from.1 + line)));
        pairs.extend(candidates.get(i).map(|candidate| (candidate.row, j)));
        from = (i + 1, j + 1);
    }
    pairs
}

fn best(candidates: &[Candidate], lines: &[&str]) -> Vec<(usize, usize)> {
    if candidates.is_empty() || lines.is_empty() {
        return Vec::new();
    }
    if candidates.len() * lines.len() > MAX_CELLS {
        let same_start = candidates.iter().zip(lines).take_while(|(candidate, line)| candidate.text == **line);
        return same_start.map(|(candidate, _)| candidate.row).zip(0..).collect();
    }
    // `score[i * width + j]` is the most that the candidates from `i` on and the lines from `j` on are worth.
    let width = lines.len() + 1;
    let mut score = vec![0; (candidates.len() + 1) * width];
    let worth = |i: usize, j: usize| (candidates[i].text == lines[j]).then(|| PAIR + candidates[i].preference);
    for i in (0..candidates.len()).rev() {
        for j in (0..lines.len()).rev() {
            let paired = worth(i, j).map_or(0, |worth| worth + score[(i + 1) * width + j + 1]);
            score[i * width + j] = paired.max(score[(i + 1) * width + j]).max(score[i * width + j + 1]);
        }
    }
    let (mut pairs, mut i, mut j) = (Vec::new(), 0, 0);
    while i < candidates.len() && j < lines.len() {
        let here = score[i * width + j];
        if worth(i, j).is_some_and(|worth| worth + score[(i + 1) * width + j + 1] == here) {
            pairs.push((candidates[i].row, j));
            (i, j) = (i + 1, j + 1);
        } else if score[(i + 1) * width + j] == here {
            i += 1;
        } else {
            j += 1;
        }
    }
    pairs
}
