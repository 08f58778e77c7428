//! The answer of the `work` tool.

use std::fmt;

use readledger_proto::notice::Author;
use readledger_proto::reply::Effect;
use readledger_proto::work::{AgentWork, FileWork, WorkReport};

use crate::escape::{OneLine, shell_flag};
use crate::first_few;
use crate::sheet::{Count, Leading, OUTSIDE, Sheet};

/// The most definitions to name for one file.
const MAX_DEFINITIONS: usize = 8;

pub(crate) fn report(sheet: &mut Sheet<'_, '_>, report: &WorkReport) -> fmt::Result {
    let is_caller = |agent: &&AgentWork| report.agent.as_ref() == Some(&agent.name);
    let own = report.agents.iter().find(is_caller).filter(|own| !own.files.is_empty());
    match own {
        Some(own) => files(sheet, "Your work", own)?,
        None => sheet.line()?.write_str("You have no uncommitted work.")?,
    }
    if own.is_some_and(|own| own.files.iter().any(|file| file.lines_overwritten > 0)) {
        sheet.line()?.write_str("undo with redo=true brings back what is overwritten.")?;
    }
    for other in report.agents.iter().filter(|agent| !is_caller(agent)) {
        let state = if other.active { "" } else { " (not at work)" };
        files(sheet, &format!("Work of {}{state}", OneLine(&other.name)), other)?;
    }
    for remark in &report.remarks {
        write!(sheet.line()?, "Note: {}", OneLine(remark))?;
    }
    own.map_or(Ok(()), |own| commands(sheet, own))
}

fn files(sheet: &mut Sheet<'_, '_>, title: &str, agent: &AgentWork) -> fmt::Result {
    let total = |count: fn(&FileWork) -> u32| agent.files.iter().map(count).sum::<u32>();
    let (added, removed) = (total(|file| file.lines_added), total(|file| file.lines_removed));
    write!(sheet.line()?, "{title}, {} (+{added} -{removed}):", Count(agent.files.len() as u32, "file"))?;
    for file in &agent.files {
        summary(sheet, file)?;
        for line in file.diff.iter().flat_map(|diff| diff.lines()) {
            write!(sheet.line()?, "{}", OneLine(line))?;
        }
    }
    Ok(())
}

fn summary(sheet: &mut Sheet<'_, '_>, file: &FileWork) -> fmt::Result {
    let out = sheet.line()?;
    write!(out, "{} +{} -{}", Leading(&file.path), file.lines_added, file.lines_removed)?;
    match &file.effect {
        Effect::Created => out.write_str(", new")?,
        Effect::Deleted => out.write_str(", deleted")?,
        Effect::Moved(from) => write!(out, ", moved from {from}")?,
        _ => {}
    }
    if !file.definitions.is_empty() {
        write!(out, ", in {}", OneLine(&some_definitions(&file.definitions)))?;
    }
    if !file.rests_on.is_empty() {
        let name = |author: &Author| if let Author::Agent(name) = author { name.clone() } else { OUTSIDE.into() };
        write!(
            out,
            "; rests on changes by {}",
            OneLine(&file.rests_on.iter().map(name).collect::<Vec<_>>().join(", "))
        )?;
    }
    if file.lines_overwritten > 0 {
        write!(out, "; {} overwritten", Count(file.lines_overwritten, "line"))?;
    }
    Ok(())
}

/// The first few of the definitions that some work is in.
pub fn some_definitions(names: &[String]) -> String {
    first_few(names, MAX_DEFINITIONS, 0)
}

/// The commands for the agent's work, with the flags that they would otherwise be refused for.
fn commands(sheet: &mut Sheet<'_, '_>, own: &AgentWork) -> fmt::Result {
    let mut flags = vec![shell_flag("--agent", &own.name)];
    for file in &own.files {
        for author in &file.rests_on {
            let needed = match author {
                Author::Agent(name) => shell_flag("--with", name),
                _ => shell_flag("--include", &file.path.to_string()),
            };
            if !flags.contains(&needed) {
                flags.push(needed);
            }
        }
    }
    let flags = flags.join(" ");
    let flags = OneLine(&flags);
    sheet.line()?.write_str("To see, test or commit HEAD plus only this work, run in a shell:")?;
    write!(sheet.line()?, "readledger diff {flags}")?;
    write!(sheet.line()?, "readledger run {flags} -- COMMAND")?;
    write!(sheet.line()?, "readledger commit {flags} -m MESSAGE")?;
    sheet
        .line()?
        .write_str("commit also takes --amend, or --branch NAME for a pull request. To update: readledger pull")
}

#[test]
fn a_report_ends_with_commands_that_will_not_be_refused() {
    let file = |path: &str, effect, overwritten, rests_on: &[Author]| {
        FileWork::new(path.into(), effect, 2, 1, vec!["Box.area".into()], overwritten, rests_on.into(), None)
    };
    let mut edited = file("[a].py", Effect::Edited, 3, &[Author::Agent("bob".into()), Author::Outside]);
    edited.diff = Some("@@ -1 +1,2 @@\n-a\n+A\n+B\n".into());
    let ann =
        AgentWork::new("ann's".into(), true, vec![edited, file("new.py", Effect::Moved("old.py".into()), 0, &[])]);
    let bob = AgentWork::new("bob".into(), false, vec![file("b.py", Effect::Created, 0, &[])]);
    let report = WorkReport::new(Some("ann's".into()), None, vec![ann, bob], Vec::new(), vec!["A remark.".into()]);

    struct Text(WorkReport);
    impl fmt::Display for Text {
        fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            crate::reply(f, &[], Ok(&self.0))
        }
    }
    insta::assert_snapshot!(Text(report), @r#"
    Your work, 2 files (+4 -2):
    ./[a].py +2 -1, in Box.area; rests on changes by bob, an outside process; 3 lines overwritten
    @@ -1 +1,2 @@
    -a
    +A
    +B
    new.py +2 -1, moved from old.py, in Box.area
    undo with redo=true brings back what is overwritten.
    Work of bob (not at work), 1 file (+2 -1):
    b.py +2 -1, new, in Box.area
    Note: A remark.
    To see, test or commit HEAD plus only this work, run in a shell:
    readledger diff --agent "ann's" --with bob --include '[a].py'
    readledger run --agent "ann's" --with bob --include '[a].py' -- COMMAND
    readledger commit --agent "ann's" --with bob --include '[a].py' -m MESSAGE
    commit also takes --amend, or --branch NAME for a pull request. To update: readledger pull
    "#);
}
