//! What becomes of edits when the file does not hold still. Outcomes are judged from the bytes on disk alone.

pub mod drift;
mod oracle;
pub mod races;
mod sources;

use crate::report::{Report, Table, verdict};
use crate::rig::mcp::{Address, Server};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Outcome {
    /// Acknowledged, and where it was meant to be.
    Landed,
    /// Refused, and nothing was written.
    Refused,
    /// Acknowledged and then overwritten, and someone was told.
    Reported,
    /// It changed something that it did not name.
    Wrong,
    /// It is gone, or another's change is, and nobody was told.
    Lost,
}

/// Every installed server, with each address that it takes.
fn contenders() -> impl Iterator<Item = (Server, Address)> {
    let all = [Address::Id, Address::String].map(|address| Server::taking(address).into_iter().zip([address; 3]));
    let mut all: Vec<_> = all.into_iter().flatten().collect();
    all.sort_by_key(|&(server, _)| server as u8);
    all.into_iter()
}

/// Adds a row to the table of outcomes. Ours must have none wrong or lost.
fn record(report: &mut Report, trial: &str, (server, address): (Server, Address), outcomes: &[Outcome]) {
    let count = |wanted| outcomes.iter().filter(|&&outcome| outcome == wanted).count();
    let is_sound = count(Outcome::Wrong) + count(Outcome::Lost) == 0;
    if server == Server::Readledger && !is_sound {
        report.fault(format!("{trial}: edits {address} were wrong or lost."));
    }
    let mut row = vec![trial.to_owned(), format!("{server} {address}")];
    let kinds = [Outcome::Landed, Outcome::Refused, Outcome::Reported, Outcome::Wrong, Outcome::Lost];
    row.extend(kinds.map(|kind| count(kind).to_string()));
    row.push(verdict(is_sound).to_owned());
    let head = &["Trial", "Server", "Landed", "Refused", "Overwritten and told", "Wrong", "Lost", "Sound"];
    report.table(Table { head, rows: vec![row] });
}
