//! Fetches the branch that a pull brings in.

use std::fs;

use anyhow::{Context, Result, bail};
use readledger_git::Runner;

use super::publish;
use super::repository::{Repository, short_name};

/// What was fetched.
pub struct Upstream {
    pub name: String,
    pub commit: String,
    /// The local reference that follows it, if there is one.
    pub tracking: Option<String>,
}

/// `source` is a remote and one of its branches, in place of the upstream of `branch`.
pub fn fetch(repo: &Repository, branch: &str, source: Option<&(String, String)>) -> Result<Upstream> {
    let local = short_name(branch);
    let setting = |key| repo.settings.get(&format!("branch.{local}.{key}"));
    let (remote, wanted, tracking) = match (source, setting("remote").zip(setting("merge"))) {
        (Some((remote, wanted)), _) => {
            if repo.git("check-ref-format").arg(format!("refs/heads/{wanted}")).ask()?.is_none()
                || wanted.starts_with('+')
            {
                bail!("{wanted:?} is not a valid name for a branch");
            }
            (remote.as_str(), wanted.as_str(), format!("refs/remotes/{remote}/{wanted}"))
        }
        (None, Some((remote, wanted))) => {
            (remote, short_name(wanted), repo.git("for-each-ref").args(["--format=%(upstream)", branch]).line()?)
        }
        (None, None) => bail!(
            "{local} has no upstream; name one, as in `readledger pull origin {local}`, \
             or set it with `git branch --set-upstream-to`"
        ),
    };
    // Two fetches at once fail on each other's locks. A merged branch is known by its last tip, so none is pruned.
    let _fetching = publish::wait_for(repo, "fetch", "fetch")?;
    let fetch = repo.git("fetch").args(["--quiet", "--no-prune", "--", remote]);
    let fetched = fetch.args(source.map(|_| wanted)).run();
    fetched.with_context(|| format!("cannot fetch {wanted} from {remote}, so nothing was changed"))?;
    let heads = fs::read(repo.git_dir.join("FETCH_HEAD")).unwrap_or_default();
    let heads = String::from_utf8_lossy(&heads);
    let Some((id, _)) = heads.lines().find_map(|line| line.split_once("\t\t")) else {
        bail!(
            "{remote} has no branch {wanted}, so nothing was changed; name another, as in `readledger pull {remote} main`"
        );
    };
    let commit = repo.resolve(&format!("{id}^{{commit}}"))?.with_context(|| format!("{wanted} is no commit"))?;
    let tracking = repo.resolve(&tracking)?.map(|_| tracking);
    let name = tracking.as_deref().map_or_else(|| format!("{wanted} of {remote}"), |it| short_name(it).to_owned());
    Ok(Upstream { name, commit, tracking })
}
