//! What one agent knows from its replies alone, and the promises that are checked against it and the files.
//!
//! Every line is `KEY = VALUE`. A key is never used for another line, so it says which line an edit meant.

use std::collections::{BTreeMap, BTreeSet};

use readledger_proto::notice::{Forgotten, Notice};
use readledger_proto::reply::{Excerpt, Reading};

use super::Texts;

pub fn key_of(line: &str) -> &str {
    line.split(' ').next().unwrap_or_default()
}

pub fn has_line(texts: &Texts, name: &str, line: &str) -> bool {
    texts.get(name).is_some_and(|text| text.lines().any(|each| each == line))
}

fn is_anywhere(texts: &Texts, line: &str) -> bool {
    texts.keys().any(|name| has_line(texts, name, line))
}

#[derive(Clone, Debug)]
pub struct SeenLine {
    pub text: String,
    pub id: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub struct Knowledge {
    /// By key. The agent may quote them even when they have left its context, from a summary.
    pub lines: BTreeMap<String, SeenLine>,
    /// The text as of the last news of the file, while the agent may take it that there will be more.
    pub told_of: Option<Option<String>>,
}

#[derive(Default)]
pub struct Judge {
    /// By file.
    pub known: BTreeMap<String, Knowledge>,
    /// The latest text of each line in its context, by file and key.
    context: BTreeMap<(String, String), String>,
    /// The lines that the agent wrote and has no reason to think gone, by key, each with the file that it is in.
    own: BTreeMap<String, (String, String)>,
    /// The keys of all the lines that it has ever written, and the names of the files that it has made or removed.
    written: BTreeSet<String>,
    /// The files from which it has removed lines, by their names and their other keys. That work goes with the last line.
    beside_removals: BTreeSet<String>,
    /// The keys of others' lines that one write took together with its work, which may rest on them.
    lost_along: BTreeSet<String>,
    /// Something has happened to one of those that could be reported as a loss.
    may_have_lost: bool,
    was_ever_touched: bool,
    /// Files in which a loss may be told late or again: it has heard of one there, suffered one while it was not
    /// following the file, or made a write whose receipt it never had.
    lost_in: BTreeSet<String>,
    /// The key of the line that each id was issued for, by file and id.
    ids: BTreeMap<(String, String), String>,
}

impl Judge {
    /// Takes in lines that a reply showed, which must be those of the file.
    pub fn see(&mut self, excerpt: &Excerpt, files: &Texts) {
        let name = excerpt.path.to_string();
        for line in &excerpt.lines {
            let real = files.get(&name).and_then(|text| text.lines().nth(line.number as usize - 1));
            assert_eq!(Some(&*line.text), real, "a reply showed a line that {name} does not have");
            let (key, id) = (key_of(&line.text).to_owned(), line.id.clone());
            if let Some(earlier) = id.clone().and_then(|id| self.ids.insert((name.clone(), id), key.clone())) {
                assert_eq!(earlier, key, "the id {id:?} of {name} was issued for two lines");
            }
            self.learn(&name, SeenLine { text: line.text.clone(), id });
        }
        if files.get(&name).is_some_and(|text| text.lines().count() == excerpt.lines.len()) {
            self.tell_of(&name, files);
        }
    }

    fn learn(&mut self, name: &str, line: SeenLine) {
        let key = key_of(&line.text).to_owned();
        self.context.insert((name.to_owned(), key.clone()), line.text.clone());
        self.known.entry(name.to_owned()).or_default().lines.insert(key, line);
    }

    /// The agent has been shown a file on its own request, so it counts on hearing of changes there.
    pub fn follow(&mut self, name: &str, files: &Texts) {
        self.known.entry(name.to_owned()).or_default().told_of.get_or_insert(files.get(name).cloned());
    }

    fn tell_of(&mut self, name: &str, files: &Texts) {
        let (known, text) = (self.known.entry(name.to_owned()).or_default(), files.get(name));
        known.told_of = Some(text.cloned());
        known.lines.retain(|key, _| text.is_some_and(|text| text.contains(key)));
    }

    pub fn read(&mut self, name: &str, reading: &Reading, files: &Texts) {
        let (range, shown) = match reading {
            Reading::Page(page) => (None, Some(&page.excerpt)),
            Reading::Hunks(hunks) => (Some(hunks.range), Some(&hunks.excerpt)),
            Reading::Unchanged(unchanged) => (Some(unchanged.range), None),
            other => panic!("a read of a file gave {other:?}"),
        };
        if let Some(excerpt) = shown {
            self.see(excerpt, files);
        }
        self.follow(name, files);
        let lines: Vec<&str> = files[name].lines().collect();
        for line in range.map_or(&[][..], |range| &lines[range.start as usize - 1..range.end as usize]) {
            // It may have had the line under the name that the file had before.
            let is_held = self.context.iter().any(|((_, key), text)| key == key_of(line) && text == line);
            assert!(is_held, "{line:?} in {name} was called unchanged");
        }
    }

    pub fn hear(&mut self, notices: &[Notice], files: &Texts) {
        self.hear_forgotten(notices);
        for notice in notices {
            match notice {
                Notice::Changed(changed) => {
                    let name = changed.excerpt.path.to_string();
                    self.see(&changed.excerpt, files);
                    self.tell_of(&name, files);
                    if changed.overwritten {
                        self.check_loss(&name);
                        let is_here = |key: &str, file: &str| file == name || files[&name].contains(key);
                        self.own.retain(|key, (file, line)| !is_here(key, file) || has_line(files, file, line));
                    }
                }
                Notice::Deleted(deleted) => {
                    if deleted.loss.is_some() {
                        self.check_loss(&deleted.path.to_string());
                    }
                    self.lose_file(&deleted.path.to_string(), files);
                }
                Notice::Moved(moved) => self.move_file(&moved.from.to_string(), &moved.to.to_string(), files),
                _ => {}
            }
        }
        self.hear_forgotten(notices);
    }

    /// These may name a file as it was before the call, or as it is after.
    pub fn hear_forgotten(&mut self, notices: &[Notice]) {
        for notice in notices {
            let Notice::Forgotten(Forgotten { paths, .. }) = notice else { continue };
            let is_meant = |name: &str| paths.is_empty() || paths.iter().any(|path| path.to_string() == name);
            for (_, known) in self.known.iter_mut().filter(|(name, _)| is_meant(name)) {
                known.told_of = None;
            }
            self.own.retain(|_, (file, _)| !is_meant(file));
        }
    }

    /// A crash may take the record of having told of a loss, and a file that cannot be read is not found after a move.
    pub fn note_blindness(&mut self) {
        self.may_have_lost |= self.was_ever_touched || !self.beside_removals.is_empty();
    }

    fn check_loss(&mut self, name: &str) {
        let is_repeat = !self.lost_in.insert(name.to_owned());
        assert!(self.may_have_lost || is_repeat, "a loss was reported in {name}, and there was none");
    }

    fn lose_file(&mut self, name: &str, files: &Texts) {
        assert!(!files.contains_key(name), "{name} was said to be gone");
        self.known.insert(name.to_owned(), Knowledge { lines: BTreeMap::new(), told_of: Some(None) });
        self.own.retain(|_, (file, _)| file != name);
    }

    pub fn move_file(&mut self, from: &str, to: &str, files: &Texts) {
        let moved = self.known.remove(from).unwrap_or_default();
        for (file, _) in self.own.values_mut().filter(|(file, _)| file == from) {
            *file = to.to_owned();
        }
        self.lose_file(from, files);
        if self.lost_in.contains(from) {
            self.lost_in.insert(to.to_owned());
        }
        let there = self.known.entry(to.to_owned()).or_default();
        if there.told_of != Some(files.get(to).cloned()) {
            there.told_of = moved.told_of;
        }
        for (key, line) in moved.lines {
            // Its ids may or may not go with it.
            if has_line(files, to, &line.text) && there.lines.get(&key).is_some_and(|other| other.text != line.text) {
                there.lines.remove(&key);
            }
            there.lines.entry(key).or_insert(SeenLine { id: None, ..line });
        }
        self.ids.retain(|(name, _), _| name != to);
        for ((_, key), line) in self.context.clone().into_iter().filter(|((name, _), _)| name == from) {
            if has_line(files, to, &line) || !self.context.contains_key(&(to.to_owned(), key.clone())) {
                self.context.insert((to.to_owned(), key), line);
            }
        }
    }

    pub fn lose_context(&mut self) {
        self.context.clear();
    }

    /// Takes in the agent's own write to one file. `is_known` says whether it had the receipt.
    pub fn wrote(&mut self, name: &str, before: &Texts, after: &Texts, is_known: bool) {
        if before.contains_key(name) != after.contains_key(name) {
            self.written.insert(name.to_owned());
        }
        for line in before.get(name).iter().flat_map(|text| text.lines()).filter(|line| !has_line(after, name, line)) {
            self.written.insert(key_of(line).to_owned());
            self.own.remove(key_of(line));
            self.beside_removals.insert(name.to_owned());
            self.beside_removals
                .extend(after.get(name).iter().flat_map(|text| text.lines()).map(|it| key_of(it).into()));
            if is_known {
                self.known.entry(name.to_owned()).or_default().lines.remove(key_of(line));
            }
        }
        for line in after.get(name).iter().flat_map(|text| text.lines()).filter(|line| !has_line(before, name, line)) {
            self.written.insert(key_of(line).to_owned());
            // Moving a file shows nothing of it.
            if is_known && !is_anywhere(before, line) {
                self.learn(name, SeenLine { text: line.to_owned(), id: None });
            }
        }
        if !is_known {
            self.lost_in.insert(name.to_owned());
        } else {
            let told_of = &mut self.known.entry(name.to_owned()).or_default().told_of;
            if told_of.as_ref().is_none_or(|text| text.as_ref() == before.get(name)) {
                *told_of = Some(after.get(name).cloned());
            }
        }
    }

    pub fn claim_line(&mut self, name: &str, line: &str) {
        self.own.insert(key_of(line).to_owned(), (name.to_owned(), line.to_owned()));
    }

    /// Notes a change by anyone else. One by an agent was made knowingly, so it need not be reported as a loss.
    pub fn others_changed(&mut self, before: &Texts, after: &Texts, is_by_agent: bool) {
        let mut touched = BTreeSet::new();
        for (one, other) in [(before, after), (after, before)] {
            for (name, text) in one.iter().filter(|(name, text)| other.get(*name) != Some(text)) {
                let keys: Vec<&str> = text.lines().filter(|line| !has_line(other, name, line)).map(key_of).collect();
                let is_followed = self.known.get(name).is_some_and(|known| known.told_of.is_some());
                if !is_followed && keys.iter().any(|&key| self.written.contains(key)) {
                    self.lost_in.insert(name.clone());
                }
                touched.extend(keys);
                touched.extend((!other.contains_key(name)).then_some(name.as_str()));
            }
        }
        let is_emptied = |(name, text): &(&String, &String)| {
            after.get(*name).is_none_or(String::is_empty) && !after.values().any(|other| other == *text)
        };
        let mut emptied =
            before.iter().filter(is_emptied).flat_map(|(name, text)| text.lines().map(key_of).chain([&**name]));
        let has_lost_removal = emptied.any(|mark| self.beside_removals.contains(mark));
        if has_lost_removal || touched.iter().any(|&key| self.written.contains(key)) {
            self.lost_along.extend(touched.iter().map(|&key| key.to_owned()));
            (self.may_have_lost, self.was_ever_touched) = (true, true);
            if is_by_agent {
                self.own.retain(|key, _| !touched.contains(key.as_str()));
                // Its work lies beneath the other's, and is lost with it.
                self.written.extend(touched.into_iter().map(str::to_owned));
            }
        }
    }

    /// An accepted edit must have replaced the very line that the agent knew, and nothing else.
    pub fn check_edit(name: &str, old: &str, new: &str, before: &Texts, after: &Texts) {
        assert!(has_line(before, name, old), "an edit of {old:?} was accepted, but {name} held {:?}", before.get(name));
        let mut expected = before.clone();
        expected.insert(name.to_owned(), before[name].replace(&format!("{old}\n"), new));
        assert_eq!(*after, expected, "an edit of {old:?} changed something else");
    }

    /// An accepted write or deletion may replace only lines that the agent has seen.
    pub fn check_overwrite(&self, name: &str, before: &Texts) {
        for line in before.get(name).iter().flat_map(|text| text.lines()) {
            assert!(self.context.values().any(|seen| seen == line), "{line:?} in {name} was overwritten unseen");
        }
    }

    /// An accepted undo may touch only lines that the agent has written. A redo may need those that were lost with them.
    pub fn check_undo(&self, is_redo: bool, before: &Texts, after: &Texts) {
        let lines = |texts: &Texts| texts.values().flat_map(|text| text.lines().map(str::to_owned)).collect();
        let (before, after): (BTreeSet<String>, _) = (lines(before), lines(after));
        for line in before.symmetric_difference(&after) {
            let is_needed = is_redo && self.lost_along.contains(key_of(line));
            assert!(self.written.contains(key_of(line)) || is_needed, "an undo changed {line:?}, which is another's");
        }
    }

    /// After "No changes", every file is as the agent last heard, and all of its work stands. A file that is half-way
    /// through being saved has not changed yet.
    pub fn check_no_changes(&mut self, files: &Texts, being_saved: Option<&str>) {
        for (name, known) in self.known.iter().filter(|(name, _)| being_saved != Some(name)) {
            if let Some(text) = &known.told_of {
                assert_eq!(text.as_ref(), files.get(name), "\"No changes\" was false of {name}");
            }
        }
        // A line that was moved unnoticed is not followed at its new place.
        self.own.retain(|_, (name, line)| has_line(files, name, line) || !is_anywhere(files, line));
        for (name, line) in self.own.values().filter(|(name, _)| being_saved != Some(name)) {
            assert!(has_line(files, name, line), "{line:?} in {name} was lost silently");
        }
        self.may_have_lost &= being_saved.is_some();
    }
}
