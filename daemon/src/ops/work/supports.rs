//! The refusal of work that rests on changes which are not selected, with advice that works when it is followed.

use std::sync::Arc;

use readledger_engine::{Author, Selection};
use readledger_proto::FilePath;
use readledger_proto::refusal::Refusal;
use readledger_wording::problem;

use crate::ops::paths::Target;
use crate::state::File;
use crate::tracker::wire_author;

/// The most files that a refusal names.
const MAX_NAMED: usize = 10;

/// It names what those changes rest on in turn, since adding them would only be refused for that.
pub fn refusal(
    agent: &str,
    selected: &[Arc<str>],
    files: &[(Target, Arc<File>)],
    mut lacking: Vec<(FilePath, Author)>,
) -> Box<Refusal> {
    let (mut is_mutual, mut asked, mut next) = (false, selected.to_vec(), 0);
    while let Some((_, author)) = lacking.get(next).cloned() {
        next += 1;
        let Author::Agent(name) = author else { continue };
        if asked.contains(&name) {
            continue;
        }
        asked.push(name.clone());
        let selection = Selection { agents: vec![name.clone()], outside: false };
        for (target, entry) in files {
            let file = entry.lock().filter(|file| file.history.has_work_of(&name));
            let Some(Ok(export)) = file.and_then(|file| file.history.export_work(&selection)) else { continue };
            for other in export.lacks {
                let is_selected = matches!(&other, Author::Agent(other) if selected.contains(other));
                let is_named = |(path, named): &(FilePath, Author)| {
                    *named == other && (other != Author::Outside || *path == target.shown)
                };
                is_mutual |= is_selected;
                if !is_selected && !lacking.iter().any(is_named) {
                    lacking.push((target.shown.clone(), other));
                }
            }
        }
    }
    let named: Vec<_> = lacking.iter().take(MAX_NAMED).map(|(path, by)| (path.clone(), wire_author(by))).collect();
    problem::rests_on(agent, &named, is_mutual)
}
