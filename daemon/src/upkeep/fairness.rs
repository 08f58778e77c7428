//! Which files go when a cap is passed, so that one agent's large files never push out another's small ones.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::sync::Arc;
use std::time::Duration;

/// A file that could be dropped.
pub struct Candidate {
    pub bytes: usize,
    /// Since a request last named it.
    pub idle: Duration,
    pub readers: Vec<Arc<str>>,
}

#[derive(Default)]
struct Account {
    bytes: usize,
    /// Indices, with the first to go at the end.
    files: Vec<usize>,
}

/// The files to drop so that the rest take no more than `target`, as indices in the order of dropping.
///
/// A file is charged to the reader that has least in all. Files go from whoever is charged most, the large and long idle
/// first, and never from an agent within an equal share of the target. The file that was named last stays.
pub fn choose(files: &[Candidate], target: usize) -> Vec<usize> {
    let mut reads: BTreeMap<&str, usize> = BTreeMap::new();
    for file in files {
        for reader in &file.readers {
            *reads.entry(reader).or_default() += file.bytes;
        }
    }
    let in_use = (0..files.len()).min_by_key(|&n| files[n].idle);
    let mut order: Vec<usize> = (0..files.len()).collect();
    order.sort_by_key(|&n| files[n].bytes as u128 * (files[n].idle.as_millis() + 1));

    let (mut accounts, mut victims) = (BTreeMap::<&str, Account>::new(), Vec::new());
    for n in order {
        let Some(payer) = files[n].readers.iter().min_by_key(|reader| reads[&***reader]) else {
            victims.push(n);
            continue;
        };
        let account = accounts.entry(payer).or_default();
        account.bytes += files[n].bytes;
        if Some(n) != in_use && files[n].bytes > 0 {
            account.files.push(n);
        }
    }
    let share = target / accounts.len().max(1);
    let mut total: usize = accounts.values().map(|account| account.bytes).sum();
    let mut heaviest: BinaryHeap<_> = accounts.iter().map(|(&name, account)| (account.bytes, Reverse(name))).collect();
    while total > target
        && let Some((bytes, Reverse(name))) = heaviest.pop()
        && bytes > share
    {
        if let Some(n) = accounts.get_mut(name).and_then(|account| account.files.pop()) {
            victims.push(n);
            total -= files[n].bytes;
            heaviest.push((bytes - files[n].bytes, Reverse(name)));
        }
    }
    victims
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each file is its bytes, its idle seconds, and a letter for each reader.
    fn dropped(target: usize, files: &[(usize, u64, &str)]) -> Vec<usize> {
        let candidate = |&(bytes, idle, readers): &(usize, u64, &str)| Candidate {
            bytes,
            idle: Duration::from_secs(idle),
            readers: readers.chars().map(|name| name.to_string().into()).collect(),
        };
        choose(&files.iter().map(candidate).collect::<Vec<_>>(), target)
    }

    #[test]
    fn the_heaviest_agent_pays_however_old_the_others_files_are() {
        assert_eq!(dropped(250, &[(11, 9000, "a"), (100, 3, "b"), (100, 2, "b"), (100, 1, "b")]), [1]);
    }

    #[test]
    fn a_shared_file_is_charged_to_its_lightest_reader() {
        assert_eq!(dropped(250, &[(100, 9000, "ab"), (100, 3, "b"), (100, 1, "b")]), [1]);
    }

    #[test]
    fn one_agents_large_files_go_before_its_small_ones_unless_those_are_far_older() {
        assert_eq!(dropped(150, &[(10, 60, "a"), (100, 30, "a"), (100, 1, "a")]), [1]);
        assert_eq!(dropped(205, &[(10, 6000, "a"), (100, 30, "a"), (100, 1, "a")]), [0]);
    }

    #[test]
    fn a_file_in_use_that_is_over_the_cap_alone_costs_no_other_agent_anything() {
        assert_eq!(dropped(100, &[(11, 9000, "a"), (500, 0, "b"), (20, 5, "b")]), [2]);
    }
}
