//! One file and its agents.

use std::collections::BTreeMap;
use std::fmt::{self, Write};
use std::path::Path;
use std::sync::Arc;

use readledger_engine::{
    Address, AlsoFailing, Author, Budget, Call, Class, Direction, Encoding, Excerpt, Generation, HeadMove, History,
    Incoming, Item, Label, Labels, Language, Ledger, Matching, Moment, Notice, Order, OthersWork, Overwrite, Place,
    Plan, Proposal, Read, Reader, Reading, Refusal, Rules, Selection, Span, State, StoredWork, Text, Time, Version,
    Visit, patch,
};

const RULES: Rules = Rules { spread_long_strings: true, max_bytes: 1 << 20 };

pub const REAPPLY: Order = Order::Reapply { is_named: false, along_with: Vec::new() };

pub struct Desk {
    language: Language,
    pub history: History,
    /// What git would have at HEAD.
    base: Option<Arc<Text>>,
    agents: BTreeMap<&'static str, (Reader, Ledger)>,
    /// The room for each outcome, and for each notice.
    pub budget: Budget,
    pub is_brief: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outcome {
    Page,
    Unchanged,
    Hunks,
    Done,
    Refused(Class),
}

pub struct Reply {
    pub call: Call,
    pub outcome: Outcome,
    /// The notice's lines, and then the outcome's.
    pub excerpts: Vec<Excerpt>,
    text: String,
}

pub fn swap(old: &str, new: &str) -> (Address, String) {
    (Address::Text { old: old.into(), all: false }, new.into())
}

pub fn swap_all(old: &str, new: &str) -> (Address, String) {
    (Address::Text { old: old.into(), all: true }, new.into())
}

pub fn put(line: impl ToString, new: &str) -> (Address, String) {
    (Address::Lines(line.to_string(), None), new.into())
}

pub fn put_range(start: impl ToString, end: impl ToString, new: &str) -> (Address, String) {
    (Address::Lines(start.to_string(), Some(end.to_string())), new.into())
}

pub fn after(line: impl ToString, new: &str) -> (Address, String) {
    (Address::After(line.to_string()), new.into())
}

/// `line 1`, `line 2` and so on.
pub fn numbered(count: usize) -> String {
    (1..=count).map(|n| format!("line {n}\n")).collect()
}

fn text_of(bytes: &[u8], earlier: Encoding) -> Arc<Text> {
    Arc::new(Text::decode(bytes.to_vec(), Version::of(bytes), earlier).unwrap())
}

pub fn text(content: &str) -> Arc<Text> {
    text_of(content.as_bytes(), Encoding::Utf8)
}

impl Desk {
    pub fn new(name: &str, content: impl AsRef<[u8]>) -> Self {
        let language = Language::of(Path::new(name)).with_grammar(readledger_grammar::of(Path::new(name)));
        Self::in_language(language, content)
    }

    pub fn in_language(language: Language, content: impl AsRef<[u8]>) -> Self {
        let history = History::new(language, text_of(content.as_ref(), Encoding::Utf8));
        Self {
            language,
            history,
            base: None,
            agents: BTreeMap::new(),
            budget: Budget { bytes: 20_000, lines: 1900 },
            is_brief: false,
        }
    }

    /// A file that is as HEAD has it.
    pub fn committed(name: &str, content: &str) -> Self {
        let mut desk = Self::new(name, content);
        desk.set_head(Some(content));
        desk
    }

    /// A file that ann has read.
    pub fn seen(name: &str, content: impl AsRef<[u8]>) -> (Self, Reply) {
        let mut desk = Self::new(name, content);
        let view = desk.read("ann");
        (desk, view)
    }

    /// As an outside process.
    pub fn save(&mut self, content: impl AsRef<[u8]>) {
        self.count_from_base();
        self.history.observe(text_of(content.as_ref(), self.history.head().encoding()), Time(0));
    }

    /// As if an agent's shell command had made it.
    pub fn credit_last_save(&mut self, name: &str) {
        let rev = self.history.rev();
        self.history.credit(rev..=rev, &name.into(), "sed");
    }

    pub fn remove(&mut self) {
        self.history.observe(Arc::new(Text::placeholder(Version::ABSENT)), Time(0));
    }

    pub fn lose_history(&mut self) {
        self.history.trim(0);
    }

    pub fn bytes(&self) -> Option<Vec<u8>> {
        self.history.head().bytes().map(Vec::from)
    }

    pub fn text(&self) -> String {
        String::from_utf8(self.bytes().unwrap()).unwrap()
    }

    fn agent(&mut self, name: &'static str) -> (&mut History, &mut Reader, &mut Ledger) {
        let (reader, ledger) = self.agents.entry(name).or_insert_with(|| {
            let (now, generation, dedup_from) = (Moment::default(), Generation(0), (name != "anonymous").then_some(0));
            (
                Reader { name: name.into(), now, context_from: Call(1), dedup_from, generation },
                Ledger::new(&mut self.history),
            )
        });
        (&mut self.history, reader, ledger)
    }

    fn call(
        &mut self,
        name: &'static str,
        act: impl FnOnce(&mut Visit, &mut Budget) -> (Outcome, String, Option<Excerpt>),
    ) -> Reply {
        let budget = self.budget;
        let (history, reader, ledger) = self.agent(name);
        reader.now.call.0 += 1;
        let mut visit = Visit::begin(history, ledger, reader);
        let (outcome, heading, excerpt) = act(&mut visit, &mut { budget });
        let mut reply = Reply { call: reader.now.call, outcome, excerpts: Vec::new(), text: String::new() };
        let name = |author: &Author| if let Author::Agent(name) = author { name.to_string() } else { "outside".into() };
        match visit.notice(true, &mut { budget }) {
            Some(Notice::Gone(author, _)) => reply.add(&format!("[deleted] by {}", name(&author)), None),
            Some(Notice::Changed(changed)) => {
                let mut heading =
                    format!("[changed] by {}", changed.authors.iter().map(name).collect::<Vec<_>>().join(", "));
                heading.extend(changed.formatting_only.then_some(" (formatting only)"));
                heading.extend(changed.loss.map(|_| " [overwritten]"));
                heading.extend(changed.rest.map(|rest| format!(" [more in {}-{}]", rest.start + 1, rest.end)));
                for Place { span, authors } in &changed.places {
                    let authors: Vec<String> = authors.iter().map(name).collect();
                    write!(heading, " {{{}-{} {}}}", span.start + 1, span.end, authors.join(", ")).unwrap();
                }
                heading.extend(changed.excerpt.removed.iter().map(|(_, gist)| format!(" went: {gist}")));
                reply.add(&heading, Some(changed.excerpt));
            }
            None => {}
        }
        reply.add(&heading, excerpt);
        reply
    }

    pub fn changes(&mut self, name: &'static str) -> Reply {
        self.call(name, |_, _| (Outcome::Done, String::new(), None))
    }

    pub fn read(&mut self, name: &'static str) -> Reply {
        self.read_as(name, self.history.head().span(), Labels::Ids, false)
    }

    /// Line numbers, both inclusive.
    pub fn read_lines(&mut self, name: &'static str, first: usize, last: usize) -> Reply {
        self.read_as(name, Span::new(first - 1, last), Labels::Ids, false)
    }

    pub fn read_as(&mut self, name: &'static str, span: Span, labels: Labels, force: bool) -> Reply {
        self.call(name, |visit, budget| match visit.read(&Read { spans: vec![span], labels, force }, budget) {
            Reading::Page(excerpt, _) => (Outcome::Page, String::new(), Some(excerpt)),
            Reading::Unchanged { .. } => (Outcome::Unchanged, "[unchanged]".into(), None),
            Reading::Hunks(excerpt) => (Outcome::Hunks, "[hunks]".into(), Some(excerpt)),
        })
    }

    fn commit(
        &mut self,
        name: &'static str,
        plan: impl FnOnce(&mut Visit, &mut Budget) -> Result<Plan, Box<Refusal>>,
    ) -> Reply {
        let is_brief = self.is_brief;
        self.call(name, |visit, budget| match plan(visit, budget) {
            Ok(plan) => {
                let plan = if is_brief { plan.with_brief_receipt(1) } else { plan };
                let receipt = visit.record(&plan, Time(0), budget);
                let remarks: String = receipt.remarks.iter().map(|remark| format!(" {remark}")).collect();
                (Outcome::Done, format!("[done]{remarks}"), Some(receipt.excerpt))
            }
            Err(refusal) => {
                let (class, item) = (
                    refusal.cause.class(),
                    refusal.item.filter(|&item| item > 0).map(|item| format!(" edit {},", item + 1)),
                );
                let also =
                    |other: &AlsoFailing| format!(" also {} {:?},", other.item.unwrap() + 1, other.cause.class());
                let others: String = refusal.others.iter().map(also).collect();
                (
                    Outcome::Refused(class),
                    format!("[{class:?}]{} {refusal}{others}", item.unwrap_or_default()),
                    Some(refusal.excerpt),
                )
            }
        })
    }

    pub fn edit(&mut self, name: &'static str, edit: (Address, String)) -> Reply {
        self.batch(name, [edit])
    }

    pub fn batch(&mut self, name: &'static str, edits: impl IntoIterator<Item = (Address, String)>) -> Reply {
        let items: Vec<Item> =
            edits.into_iter().enumerate().map(|(index, (address, new))| Item { index, address, new }).collect();
        self.commit(name, |visit, budget| visit.plan(&items, RULES, budget))
    }

    pub fn dry_run(&mut self, name: &'static str, (address, new): (Address, String)) -> Result<(), Reply> {
        let (mut budget, items) = (self.budget, [Item { index: 0, address, new }]);
        let (history, reader, ledger) = self.agent(name);
        reader.now.call.0 += 1;
        let planned = ledger.dry_run(history, reader, &mut budget, |visit, budget| visit.plan(&items, RULES, budget));
        planned.map(drop).map_err(|refusal| {
            let outcome = Outcome::Refused(refusal.cause.class());
            let mut reply = Reply { call: reader.now.call, outcome, excerpts: Vec::new(), text: String::new() };
            reply.add(&refusal.to_string(), Some(refusal.excerpt));
            reply
        })
    }

    /// The hunks of one `*** Update File`.
    pub fn patch(&mut self, name: &'static str, hunks: &str) -> Reply {
        let sections = patch::parse(&format!("*** Begin Patch\n*** Update File: f\n{hunks}*** End Patch")).unwrap();
        let patch::Action::Update { hunks, .. } = &sections[0].action else { unreachable!() };
        self.commit(name, |visit, budget| visit.plan(&patch::items(hunks.clone()), RULES, budget))
    }

    pub fn write(&mut self, name: &'static str, content: &str) -> Reply {
        self.commit(name, |visit, budget| visit.plan_write(content, Overwrite::IfHeld, budget))
    }

    pub fn force_write(&mut self, name: &'static str, content: &str) -> Reply {
        self.commit(name, |visit, budget| visit.plan_write(content, Overwrite::Forced, budget))
    }

    pub fn delete(&mut self, name: &'static str) -> Reply {
        self.commit(name, |visit, budget| visit.plan_delete(budget))
    }

    pub fn undo(&mut self, name: &'static str) -> Reply {
        self.commit(name, |visit, budget| visit.plan_undo(Direction::Undo, budget))
    }

    pub fn redo(&mut self, name: &'static str) -> Reply {
        let has_undone = self.agent(name).2.next_to(Direction::Redo).is_some();
        let has_lost = self.history.can_redo(&name.into(), None);
        self.commit(name, |visit, budget| match has_undone && !has_lost {
            true => visit.plan_undo(Direction::Redo, budget),
            false => visit.plan_reapply(false, budget),
        })
    }

    /// A person's revert or reapply. It gives those whose changes were in the way.
    pub fn rework(&mut self, order: Order) -> Vec<Author> {
        let rework = self.history.plan_rework(&order, Time(0)).unwrap().unwrap();
        self.history.record_rework(&rework, Time(0));
        rework.skipped.into_iter().flat_map(|skipped| skipped.because_of).collect()
    }

    /// As if a person committed this text, or the file's removal.
    pub fn set_head(&mut self, content: Option<&str>) {
        self.move_head(content, &HeadMove::Commit(None));
    }

    pub fn move_head(&mut self, content: Option<&str>, how: &HeadMove) {
        self.count_from_base();
        let absent = Arc::new(Text::placeholder(Version::ABSENT));
        let base = content.map_or(absent, |content| text_of(content.as_bytes(), Encoding::Utf8));
        self.history.rebase_work(vec![(base.clone(), how.clone())]);
        self.base = Some(base);
    }

    /// What the daemon does before it takes in an outside change, or answers a question about work.
    pub fn count_from_base(&mut self) {
        if let Some(base) = self.base.clone().filter(|_| self.history.work().is_some_and(|work| !work.has_base())) {
            self.history.rebase_work(vec![(base, HeadMove::Other)]);
        }
    }

    /// HEAD with the changes of these agents, or `outside` ones. The error is whose changes those rest on.
    pub fn export(&mut self, names: &[&str]) -> Result<String, Vec<Author>> {
        let agents = names.iter().map(|&name| name.into()).collect();
        let selection = Selection { agents, outside: names.contains(&"outside") };
        self.base = self.base.clone().or_else(|| Some(self.history.work()?.base().clone()));
        self.count_from_base();
        let export = self.history.export_work(&selection).map(Result::unwrap);
        self.history.expect_commit(&names[0].into(), export.as_ref());
        let text = match export {
            Some(export) if export.lacks.is_empty() => export.text,
            Some(export) => return Err(export.lacks),
            None => self.base.clone().unwrap(),
        };
        Ok(String::from_utf8(text.bytes().unwrap_or_default().into()).unwrap())
    }

    pub fn commit_work(&mut self, names: &[&str]) -> String {
        let text = self.export(names).unwrap();
        self.move_head(Some(&text), &HeadMove::Commit(Some(names[0].into())));
        text
    }

    /// The files move to a commit with this text, and then HEAD. It gives those whose changes were set aside.
    pub fn pull(&mut self, content: &str) -> Vec<Author> {
        self.history.begin_work();
        self.count_from_base();
        let order = Order::Pull(Incoming { to: text_of(content.as_bytes(), Encoding::Utf8), merged: None });
        let rework = self.history.plan_rework(&order, Time(0)).unwrap().unwrap();
        self.history.record_rework(&rework, Time(0));
        self.move_head(Some(content), &HeadMove::Other);
        rework.skipped.into_iter().map(|skipped| skipped.by).collect()
    }

    /// Whether any agent has work, standing or lost.
    pub fn has_work(&self) -> bool {
        self.history.work().is_some_and(|work| !work.agents().is_empty())
    }

    /// Each line's author, or `-` if it is committed.
    pub fn blame(&self) -> String {
        let names =
            self.history.blame(self.base.clone().unwrap_or(self.history.head().clone())).into_iter().map(|author| {
                match author {
                    Some(Author::Agent(name)) => name.to_string(),
                    Some(Author::Outside) => "outside".into(),
                    None => "-".into(),
                }
            });
        names.collect::<Vec<_>>().join(" ")
    }

    /// The harness's own tool, given `new`, makes the file `content`.
    pub fn own_tool(&mut self, name: &'static str, new: &str, content: &str) -> bool {
        let (history, _, ledger) = self.agent(name);
        ledger.mark_checked(history);
        self.save(content);
        let (history, reader, ledger) = self.agent(name);
        reader.now.call.0 += 1;
        ledger.wrote(history, reader, &[new.to_owned()])
    }

    pub fn vet(&mut self, name: &'static str, proposal: &Proposal, matching: Matching, work: &[OthersWork]) -> Reply {
        self.call(name, |visit, budget| match visit.vet(proposal, matching, work, budget) {
            Ok(()) => (Outcome::Done, String::new(), None),
            Err(refusal) => (Outcome::Refused(refusal.cause.class()), refusal.to_string(), Some(refusal.excerpt)),
        })
    }

    /// The file is found to be `content` while a proposal is expected. Says whether that was credited.
    pub fn find(&mut self, name: &'static str, proposal: &Proposal, content: &str) -> bool {
        let found = Arc::new(Text::decode(content.into(), Version::of(content.as_bytes()), Encoding::Utf8).unwrap());
        let mut is_credited = false;
        self.call(name, |visit, budget| {
            is_credited = visit.plan_found(proposal, &found).map(|plan| visit.record(&plan, Time(0), budget)).is_some();
            (Outcome::Done, String::new(), None)
        });
        self.save(content);
        is_credited
    }

    pub fn state(&mut self, name: &'static str) -> State {
        let (history, reader, ledger) = self.agent(name);
        ledger.state(history, reader)
    }

    /// What the daemon does now and then. It says whether any ids went.
    pub fn shed_ids(&mut self, name: &'static str) -> bool {
        let (history, reader, ledger) = self.agent(name);
        let is_due = ledger.has_too_many_ids(history);
        if is_due {
            reader.generation.0 += 1;
            ledger.shed_ids(history);
        }
        is_due
    }

    pub fn forget_all(&mut self, name: &'static str) {
        let (_, reader, _) = self.agent(name);
        reader.context_from = Call(reader.now.call.0 + 1);
    }

    pub fn forget_call(&mut self, name: &'static str, call: Call) {
        self.agent(name).2.forget(|shown_by| shown_by == call);
    }

    /// A call whose reply never arrives.
    pub fn undelivered(&mut self, name: &'static str, act: impl FnOnce(&mut Self) -> Reply) {
        let checkpoint = self.agent(name).2.checkpoint();
        let call = act(self).call;
        self.agent(name).2.roll_back(checkpoint, call);
    }

    /// Puts everything through its stored form.
    pub fn restart(&mut self) {
        let (saved, mut texts) = self.history.save();
        let work = self.history.work().map(|work| StoredWork::Whole(work.save(&mut texts)));
        let mut fetch =
            |version, encoding| Some(text_of(&texts.iter().find(|text| text.version() == version)?.bytes()?, encoding));
        let mut history = History::load(saved, self.language, &mut fetch).unwrap();
        assert!(work.is_none_or(|work| history.load_work(work, &mut fetch)));
        for (_, ledger) in self.agents.values_mut() {
            *ledger = Ledger::load(ledger.save(&self.history), &mut history).unwrap();
        }
        self.history = history;
    }
}

impl Reply {
    fn add(&mut self, heading: &str, excerpt: Option<Excerpt>) {
        self.text.extend((!heading.is_empty()).then(|| format!("{heading}\n")));
        let Some(excerpt) = excerpt else { return };
        let mut cuts = excerpt.cuts.iter().peekable();
        for shown in excerpt.lines.iter().map(Some).chain([None]) {
            while let Some((_, count)) = cuts.next_if(|&&(at, _)| shown.is_none_or(|shown| at <= shown.line)) {
                writeln!(self.text, "({count} removed)").unwrap();
            }
            if let Some(shown) = shown {
                let (text, more) = (
                    &excerpt.text.line(shown.line)[shown.part.clone()],
                    if excerpt.is_whole(shown) { "" } else { "…" },
                );
                writeln!(self.text, "{}|{text}{more}", label(shown.line, shown.label)).unwrap();
            }
        }
        self.excerpts.push(excerpt);
    }

    /// Each line that was shown: its index, its address and its text.
    pub fn lines(&self) -> impl Iterator<Item = (usize, String, &str)> {
        self.excerpts.iter().flat_map(|excerpt| {
            excerpt
                .lines
                .iter()
                .map(|shown| (shown.line, label(shown.line, shown.label), excerpt.text.line(shown.line)))
        })
    }

    /// The address that this line number was shown under.
    #[track_caller]
    pub fn id(&self, number: usize) -> String {
        self.lines().find(|(line, ..)| line + 1 == number).unwrap_or_else(|| panic!("no line {number} in\n{self}")).1
    }

    #[track_caller]
    pub fn is(self, outcome: Outcome) -> Self {
        assert_eq!(self.outcome, outcome, "\n{self}");
        self
    }

    #[track_caller]
    pub fn done(self) -> Self {
        self.is(Outcome::Done)
    }

    #[track_caller]
    pub fn refused(self, class: Class) -> Self {
        self.is(Outcome::Refused(class))
    }

    #[track_caller]
    pub fn has(self, text: &str) -> Self {
        assert!(self.text.contains(text), "{text:?} is missing from\n{self}");
        self
    }

    #[track_caller]
    pub fn lacks(self, text: &str) -> Self {
        assert!(!self.text.contains(text), "{text:?} is in\n{self}");
        self
    }
}

fn label(line: usize, label: Label) -> String {
    match label {
        Label::Id(id) => id.to_string(),
        Label::Witness(witness) => witness.to_string(),
        Label::None => (line + 1).to_string(),
    }
}

impl fmt::Display for Reply {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

/// Seeded choices, so that a failure names the seed that repeats it.
pub struct Dice(proptest::test_runner::TestRng);

impl Dice {
    /// One set for each seed. `PROPTEST_CASES` asks for more than `usual`, and `SIMULATION_SEED` says which is first.
    pub fn each(usual: u64) -> impl Iterator<Item = (u64, Self)> {
        use proptest::test_runner::{RngAlgorithm, TestRng};
        let setting = |name, default| std::env::var(name).map_or(default, |number| number.parse().unwrap());
        let first = setting("SIMULATION_SEED", 0);
        (first..first + setting("PROPTEST_CASES", usual)).map(|seed| {
            println!("seed {seed}");
            (
                seed,
                Self(TestRng::from_seed(RngAlgorithm::XorShift, &blake3::hash(&seed.to_le_bytes()).as_bytes()[..16])),
            )
        })
    }

    pub fn below(&mut self, limit: usize) -> usize {
        use proptest::prelude::Rng;
        self.0.next_u64() as usize % limit.max(1)
    }

    pub fn pick<T: Clone>(&mut self, all: &[T]) -> T {
        all[self.below(all.len())].clone()
    }

    /// Up to `longest` lines out of `total`, and perhaps none.
    pub fn span(&mut self, total: usize, longest: usize) -> Span {
        let start = self.below(total + 1);
        Span::sized(start, self.below(longest.min(total - start) + 1))
    }
}
