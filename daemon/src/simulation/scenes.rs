//! Particular stories, on the simulated machine.

use std::time::Duration;

use readledger_proto::refusal::Code;
use readledger_proto::reply::Reply;
use readledger_proto::request::{Changes, Check, Fork, Notices, Patch, Wrote};

use super::process::{Process, ROOMY, call};
use super::requests::{kind_of, read, replace, undo};
use super::world::Fault;

const NO_NEWS: [&str; 0] = [];

impl Process {
    fn save(&self, name: &str, text: &str) {
        self.world.machine().save(name, text.to_owned());
        self.world.machine().pass(Duration::from_millis(10));
    }

    fn show(&self, agent: &str, name: &str, text: &str) {
        self.save(name, text);
        self.ask(agent, read(name, None)).outcome.unwrap();
    }

    fn text(&self, name: &str) -> String {
        self.world.machine().texts()[name].clone()
    }

    fn news(&self, agent: &str) -> Vec<&'static str> {
        kinds(&self.ask(agent, Changes))
    }

    fn expire_agents(&mut self) {
        self.world.machine().pass(Duration::from_secs(4000));
        self.round();
        assert!(self.daemon().agents.all().is_empty());
    }

    fn state_holds(&self, text: &str) -> bool {
        let files = self.state_folder().read_dir().unwrap().filter_map(|entry| std::fs::read(entry.ok()?.path()).ok());
        files.into_iter().any(|bytes| bytes.windows(text.len()).any(|window| window == text.as_bytes()))
    }
}

fn kinds<T>(reply: &Reply<T>) -> Vec<&'static str> {
    reply.notices.iter().map(kind_of).filter(|kind| kind.starts_with('[')).collect()
}

/// Each way in which a ledger that has not been saved yet can go.
const LOSSES: [fn(&mut Process); 3] = [Process::crash, Process::expire_agents, |process| {
    process.expire_agents();
    process.crash();
}];

#[test]
fn a_forgotten_file_is_named_once_and_a_stale_quote_is_refused_once() {
    for lose in LOSSES {
        let mut process = Process::start(ROOMY);
        process.show("ann", "a.py", "limit = 10\n");
        lose(&mut process);
        process.save("a.py", "limit = 1000\n");
        assert_eq!(process.news("ann"), ["[forgotten]"]);
        process.restart();
        assert_eq!(process.news("ann"), NO_NEWS);

        let refusal = process.ask("ann", replace("a.py", "limit = 10", "limit = 20")).outcome.unwrap_err();
        assert_eq!((refusal.code, &*refusal.excerpts[0].lines[0].text), (Code::STALE_READ, "limit = 1000"));
        process.ask("ann", replace("a.py", "limit = 1000", "limit = 20")).outcome.unwrap();
        assert_eq!(process.text("a.py"), "limit = 20\n");
    }
}

#[test]
fn edits_to_a_forgotten_file_that_has_not_changed_go_through() {
    for lose in LOSSES {
        let mut process = Process::start(ROOMY);
        process.show("ann", "a.py", &format!("first = 1\n{}last = 1\n", "pass\n".repeat(50)));
        lose(&mut process);
        for name in ["first", "last"] {
            let reply = process.ask("ann", replace("a.py", &format!("{name} = 1"), &format!("{name} = 2")));
            assert_eq!((kinds(&reply), reply.outcome.is_ok()), (Vec::new(), true));
        }
    }
}

#[test]
fn reading_one_line_of_a_forgotten_file_does_not_vouch_for_another() {
    let mut process = Process::start(ROOMY);
    process.show("ann", "a.py", "top\nlimit = 10\n");
    process.expire_agents();
    process.save("a.py", "top\nlimit = 1000\n");
    process.ask("ann", read("a.py", Some((1, 1)))).outcome.unwrap();
    process.ask("ann", replace("a.py", "limit = 10", "limit = 20")).outcome.unwrap_err();
}

#[test]
fn a_stale_quote_is_refused_when_the_history_has_been_trimmed_past_it() {
    let process = Process::start(ROOMY);
    process.show("ann", "a.py", "limit = 10\n");
    process.show("bob", "a.py", "limit = 1000\n");
    process.daemon().files.all()[0].lock().unwrap().history.trim(0);
    process.ask("ann", replace("a.py", "limit = 10", "limit = 20")).outcome.unwrap_err();
    process.ask("ann", replace("a.py", "limit = 1000", "limit = 20")).outcome.unwrap();
}

#[test]
fn a_stale_quote_is_refused_after_its_file_has_moved() {
    let process = Process::start(ROOMY);
    process.show("ann", "a.py", "limit = 10\n");
    process.save("a.py", "limit = 1000\n");
    process.world.machine().rename("a.py", "b.py");
    process.ask("ann", replace("b.py", "limit = 10", "limit = 20")).outcome.unwrap_err();
}

#[test]
fn a_quote_that_cuts_a_word_is_refused_on_a_line_that_changed_unread() {
    let process = Process::start(ROOMY);
    process.show("bob", "a.py", &format!("limit = 10\n{}last = 1\n", "pass\n".repeat(20)));
    process.ask("ann", read("a.py", Some((22, 22)))).outcome.unwrap();
    process.ask("bob", replace("a.py", "limit = 10", "limit = 1000")).outcome.unwrap();
    process.ask("ann", replace("a.py", "limit = 10", "limit = 20")).outcome.unwrap_err();
}

#[test]
fn a_fork_inherits_what_its_parent_has_forgotten() {
    let mut process = Process::start(ROOMY);
    process.show("ann", "a.py", "limit = 10\n");
    process.crash();
    process.save("a.py", "limit = 1000\n");
    process.ask("child", Fork { from: "ann".into() }).unwrap();
    let reply = process.ask("child", replace("a.py", "limit = 10", "limit = 20"));
    assert!(reply.outcome.is_err());
}

#[test]
fn two_agents_can_be_forked_from_each_other_at_once() {
    let process = Process::start(ROOMY);
    for n in 0..200 {
        let names = [format!("a{n}"), format!("b{n}")];
        for name in &names {
            process.news(name);
        }
        std::thread::scope(|scope| {
            for (child, from) in [(&names[0], &names[1]), (&names[1], &names[0])] {
                scope.spawn(|| process.ask(child, Fork { from: from.clone() }).unwrap());
            }
        });
    }
}

#[test]
fn one_agents_large_files_do_not_evict_anothers_small_one() {
    let mut process = Process::start(200 << 10);
    process.show("ann", "a.py", "limit = 10\n");
    for n in 0..12 {
        process.show("bob", &format!("{n}.csv"), &format!("{n},2,3,4,5,6,7,8,9\n").repeat(2000));
        process.round();
    }
    process.save("a.py", "limit = 1000\n");
    assert_eq!(process.news("ann"), ["[changed]"]);
    assert!(process.daemon().files.total().memory <= 200 << 10);
}

#[test]
fn a_panic_fails_one_request_and_its_file_is_loaded_afresh_and_saved_again() {
    let mut process = Process::start(ROOMY);
    process.show("ann", "a", "one\n");
    process.show("bob", "a", "one\n");
    process.show("bob", "b", "other\n");
    process.world.machine().fault = Some(Fault::PanicAfter);
    assert!(process.send(&call("ann", replace("a", "one", "two"))).is_none());
    assert_eq!(process.news("bob"), ["[forgotten]"]);

    process.ask("bob", read("a", None)).outcome.unwrap();
    process.restart();
    process.save("a", "three\n");
    process.save("b", "another\n");
    assert_eq!(process.news("bob"), ["[changed]", "[changed]"]);
}

#[test]
fn undo_writes_nothing_inside_git() {
    let process = Process::start(ROOMY);
    process.show("ann", ".git/config", "one\n");
    process.ask("ann", Check { path: ".git/config".into() }).unwrap();
    process.save(".git/config", "two\n");
    process.ask("ann", Wrote { path: ".git/config".into(), texts: vec!["two\n".into()] }).unwrap();
    process.ask("ann", undo(false)).outcome.unwrap_err();
    assert_eq!(process.text(".git/config"), "two\n");
}

#[test]
fn a_read_saves_its_ledger_and_not_the_history_again() {
    let mut process = Process::start(ROOMY);
    process.show("ann", "a", "one\n");
    process.show("bob", "a", "one\n");
    process.round();
    process.ask("bob", read("a", None)).outcome.unwrap();
    let files = &process.daemon().files;
    let unsaved = files.take_unsaved(&mut files.all()[0].lock().unwrap());
    assert_eq!(unsaved, crate::state::Unsaved::Ledgers(["bob".into()].into()));
}

#[test]
fn a_hook_looks_at_few_files_however_many_are_known_and_changes_at_all() {
    let process = Process::start(ROOMY);
    for n in 0..500 {
        process.show("ann", &format!("{n:03}"), "one\n");
    }
    process.news("ann");
    process.save("498", "signalled\n");
    process.world.machine().store("499", "stored through a mapping\n".into());
    process.world.machine().looks = 0;
    assert_eq!(kinds(&process.ask("ann", Notices)), ["[changed]"]);
    assert!(process.world.machine().looks < 70);
    assert_eq!(process.news("ann"), ["[changed]"]);

    process.world.machine().store("497", "stored through a mapping\n".into());
    let in_time: Vec<_> = (0..8).flat_map(|_| kinds(&process.ask("ann", Notices))).collect();
    assert_eq!(in_time, ["[changed]"]);
}

#[test]
fn a_secret_stays_one_wherever_it_is_moved() {
    let mut process = Process::start(ROOMY);
    process.show("ann", ".env", "KEY=made-up\n");
    process.world.machine().rename(".env", "first");
    assert_eq!(process.news("ann"), ["[moved]"]);
    process.restart();
    let text = "*** Begin Patch\n*** Update File: first\n*** Move to: second\n*** End Patch\n".to_owned();
    process.ask("ann", Patch { text, dry_run: false }).outcome.unwrap();
    process.restart();
    process.ask("bob", read("second", None)).outcome.unwrap();
    process.show("bob", "plain", "in the open\n");
    process.restart();
    assert!(process.state_holds("in the open") && !process.state_holds("made-up"));
}

#[test]
fn no_agent_can_pass_for_an_outside_process() {
    let process = Process::start(ROOMY);
    for name in ["an outside process", "An  Outside Process.", "bob and an outside process"] {
        assert_eq!(process.ask(name, Changes).outcome.unwrap_err().code, Code::INVALID_REQUEST);
    }
    process.ask("outside", Changes).outcome.unwrap();
}

#[test]
fn a_forgotten_file_stays_so_under_its_new_name_after_a_crash() {
    let mut process = Process::start(ROOMY);
    process.show("ann", "a.py", "name = 1\nlimit = 10\n");
    process.expire_agents();
    process.save("a.py", "name = 1\nlimit = 1000\n");
    process.ask("ann", read("a.py", Some((1, 1)))).outcome.unwrap();
    process.round();
    process.world.machine().rename("a.py", "b.py");
    assert_eq!(process.news("ann"), ["[moved]"]);
    process.crash();
    let refusal = process.ask("ann", replace("b.py", "limit = 10", "limit = 20")).outcome.unwrap_err();
    assert_eq!(refusal.code, Code::STALE_READ);
}

#[test]
fn work_is_watched_over_where_it_was_moved_though_its_old_name_is_taken_again() {
    let process = Process::start(ROOMY);
    process.show("ann", "a.py", "limit = 10\n");
    process.ask("ann", replace("a.py", "limit = 10", "limit = 20")).outcome.unwrap();
    process.ask("bob", read("a.py", None)).outcome.unwrap();
    process.world.machine().rename("a.py", "b.py");
    assert_eq!(process.news("bob"), ["[moved]"]);
    process.save("a.py", "other = 1\n");
    process.ask("bob", read("a.py", None)).outcome.unwrap();
    process.save("b.py", "limit = 10\n");
    assert!(process.news("ann").contains(&"[overwritten]"));
}

#[test]
fn an_agent_that_returns_to_its_work_is_not_blind_there_after_a_crash() {
    let mut process = Process::start(ROOMY);
    process.show("ann", "a.py", "limit = 10\n");
    process.ask("ann", replace("a.py", "limit = 10", "limit = 20")).outcome.unwrap();
    process.expire_agents();
    process.ask("ann", read("a.py", None)).outcome.unwrap();
    process.crash();
    process.save("a.py", "limit = 10\n");
    assert!(process.news("ann").contains(&"[overwritten]"));
}

#[test]
fn work_that_was_committed_before_a_change_of_branch_is_no_loss_after_a_crash() {
    let mut process = Process::start(ROOMY);
    let commit_all = |process: &Process| {
        let files = process.world.machine().texts();
        process.world.commits.commit(files);
    };
    process.save("a.py", "limit = 10\nname = 1\n");
    commit_all(&process);
    process.ask("ann", read("a.py", None)).outcome.unwrap();
    process.ask("ann", replace("a.py", "limit = 10", "limit = 20")).outcome.unwrap();
    process.round();
    commit_all(&process);
    process.save("a.py", "limit = 30\nname = 1\n");
    commit_all(&process);
    process.ask("bob", read("a.py", None)).outcome.unwrap();
    process.ask("bob", replace("a.py", "name = 1", "name = 2")).outcome.unwrap();
    process.crash();
    assert!(!process.news("ann").contains(&"[overwritten]"));
    let file = process.daemon().files.lock("/simulated/a.py".as_ref()).unwrap();
    let work = file.history.work().unwrap();
    assert_eq!((Vec::from_iter(work.shares().iter().map(|share| share.added)), work.losses().len()), (vec![1], 0));
}
