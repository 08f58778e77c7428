//! Gives an agent another's commits and branches along with its work, so that it can amend them and go on with them.

use anyhow::Result;
use readledger_client::notice::is_within;

use super::history::Agents;
use super::publish::BranchTurn;
use super::repository::Repository;
use super::sent::Sent;

pub fn hand_over(repo: &Repository, from: &str, heir: &str) -> Result<()> {
    let (_turn, is_giver) = (BranchTurn::take(repo)?, |name: &str| is_within(name, from) && name != heir);
    for (commit, _) in Agents::by_id(&repo.git_dir).into_iter().filter(|(_, agent)| is_giver(agent)) {
        Agents::note(repo, &commit, heir)?;
    }
    Sent::hand_over(repo, is_giver, heir)
}
