//! Writes commits, and writes them again on other parents. Nothing here moves a reference or touches a file.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::Write;
use std::os::unix::ffi::OsStringExt;
use std::path::Path;

use anyhow::{Context, Result, bail};
use readledger_git::{Runner, fields};

use super::repository::{OWN_FOLDER, Repository};

/// How many commits keep their agent's name, and how far back one is looked for.
const REMEMBERED: usize = 1000;

/// A commit that exists, or is about to.
#[derive(Clone, Debug)]
pub struct Commit {
    pub id: String,
    pub parents: Vec<String>,
    pub tree: String,
    pub message: Vec<u8>,
    /// Name, address and date. A new commit has none, and gets git's.
    author: Vec<OsString>,
}

impl Commit {
    pub fn new(parents: Vec<String>, tree: String, message: Vec<u8>) -> Self {
        Self { id: String::new(), parents, tree, message, author: Vec::new() }
    }

    /// Those that `git rev-list` gives for these arguments.
    pub fn list(repo: &Repository, arguments: &[&str]) -> Result<Vec<Self>> {
        let encoding = format!("--encoding={}", repo.settings.get("i18n.commitencoding").unwrap_or("UTF-8"));
        let format = "--format=%H%x00%P%x00%T%x00%B%x00%an%x00%ae%x00@%ad%x00";
        let options = ["--no-commit-header", "--date=raw", &encoding, format];
        let output = repo.git("rev-list").args(options).args(arguments).arg("--").run()?;
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).trim().to_owned();
        let parse = |[id, parents, tree, message, author @ ..]: &[&[u8]; 7]| Self {
            id: text(id),
            parents: text(parents).split_whitespace().map(str::to_owned).collect(),
            tree: text(tree),
            message: message.to_vec(),
            author: author.iter().map(|part| OsString::from_vec(part.to_vec())).collect(),
        };
        Ok(fields(&output).collect::<Vec<_>>().as_chunks().0.iter().map(parse).collect())
    }

    pub fn subject(&self) -> String {
        String::from_utf8_lossy(&self.message).lines().next().unwrap_or_default().to_owned()
    }

    /// Stores it, signed if the user signs, and gives it with its id.
    pub fn write(self, repo: &Repository) -> Result<Self> {
        let mut git = repo.git("commit-tree").args(self.parents.iter().flat_map(|parent| ["-p", parent]));
        if repo.settings.switch("commit.gpgsign") == Some(true) && !repo.is_dry_run {
            git = git.arg("--gpg-sign");
        }
        for (name, value) in ["GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_AUTHOR_DATE"].into_iter().zip(&self.author) {
            git = git.env(name, value);
        }
        Ok(Self { id: git.arg(&self.tree).input(&*self.message).line()?, ..self })
    }

    /// Whether it is another as a rebase would have written it.
    pub fn is_like(&self, other: &Self) -> bool {
        (&self.author, &self.message) == (&other.author, &other.message)
    }
}

/// Some commits, written again one on top of the other.
pub struct Replayed {
    pub tip: Commit,
    /// The old id and the new one of each that was kept, oldest first.
    pub ids: Vec<(String, String)>,
}

/// Writes commits again on top of `onto`, oldest first, with their messages, authors and agents.
///
/// `tree_for` is given each one and its new parent. It answers with the new tree, or with nothing to drop the commit.
pub fn replay(
    repo: &Repository,
    commits: &[Commit],
    onto: Commit,
    mut tree_for: impl FnMut(&Commit, &Commit) -> Result<Option<String>>,
) -> Result<Replayed> {
    let (mut replayed, agents) = (Replayed { tip: onto, ids: Vec::new() }, Agents::read(repo));
    for commit in commits {
        let Some(tree) = tree_for(commit, &replayed.tip)? else { continue };
        let parents = [&replayed.tip.id].into_iter().chain(commit.parents.iter().skip(1)).cloned().collect();
        replayed.tip = Commit { parents, tree, ..commit.clone() }.write(repo)?;
        replayed.ids.push((commit.id.clone(), replayed.tip.id.clone()));
        if let Some(agent) = agents.of(commit) {
            Agents::note(repo, &replayed.tip.id, agent)?;
        }
    }
    Ok(replayed)
}

/// Which agent made which commit. Git has no place for that but the message, which is the user's.
pub struct Agents<'a> {
    repo: &'a Repository,
    by_id: HashMap<String, String>,
    /// Those commits, once one has been asked about that is not among them.
    commits: OnceCell<Vec<Commit>>,
}

impl<'a> Agents<'a> {
    pub fn read(repo: &'a Repository) -> Self {
        Self { repo, by_id: Self::by_id(&repo.git_dir), commits: OnceCell::new() }
    }

    /// The agent of each commit, by its full id. It runs no git, and so knows none that git has since rebased.
    pub fn by_id(git_dir: &Path) -> HashMap<String, String> {
        let text = fs::read_to_string(git_dir.join(OWN_FOLDER).join("agents")).unwrap_or_default();
        // A later line about a commit takes the place of an earlier one.
        let recent = text.lines().skip(text.lines().count().saturating_sub(REMEMBERED));
        recent.filter_map(|line| serde_json::from_str(line).ok()).collect()
    }

    /// Without the turn, a note may be lost while another process shortens the file.
    pub fn note(repo: &Repository, commit: &str, agent: &str) -> Result<()> {
        if repo.is_dry_run {
            return Ok(());
        }
        let path = repo.own_folder().join("agents");
        let mut file = File::options().append(true).create(true).open(&path)?;
        file.write_all(format!("{}\n", serde_json::to_string(&(commit, agent))?).as_bytes())?;
        if file.metadata()?.len() > 256 * REMEMBERED as u64 {
            let (text, draft) = (fs::read_to_string(&path)?, path.with_extension("new"));
            let lines: Vec<_> = text.split_inclusive('\n').collect();
            fs::write(&draft, lines[lines.len() / 2..].concat())?;
            fs::rename(draft, path)?;
        }
        Ok(())
    }

    /// The agent that made a commit, or the one from which git has rebased it.
    pub fn of(&self, commit: &Commit) -> Option<&str> {
        if let Some(agent) = self.by_id.get(&commit.id) {
            return Some(agent);
        }
        let known = self.commits.get_or_init(|| {
            let arguments = ["--no-walk", "--ignore-missing"].into_iter().chain(self.by_id.keys().map(String::as_str));
            Commit::list(self.repo, &Vec::from_iter(arguments)).unwrap_or_default()
        });
        let mut agents =
            known.iter().filter(|known| known.is_like(commit)).filter_map(|known| self.by_id.get(&known.id));
        agents.next().filter(|first| agents.all(|other| other == *first)).map(String::as_str)
    }
}

/// The commit with this id.
pub fn commit(repo: &Repository, id: &str) -> Result<Commit> {
    Commit::list(repo, &["--max-count=1", id])?.pop().with_context(|| format!("{id} is no commit"))
}

/// The agent's latest commit in the history of `tip`, and then those that came after it.
pub fn since_latest_of(repo: &Repository, agent: &str, tip: Option<&str>) -> Result<Vec<Commit>> {
    let (limit, agents) = (format!("--max-count={REMEMBERED}"), Agents::read(repo));
    let commits = tip.map(|tip| Commit::list(repo, &["--first-parent", &limit, tip])).transpose()?;
    let mut commits = commits.unwrap_or_default();
    let is_own = |commit| agents.of(commit).is_some_and(|by| readledger_client::notice::is_within(by, agent));
    let Some(latest) = commits.iter().position(is_own) else {
        bail!("{agent} has made no commit here with `readledger commit`, so there is none to amend; leave out --amend");
    };
    commits.truncate(latest + 1);
    commits.reverse();
    Ok(commits)
}
