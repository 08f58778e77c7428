//! A small file, and an agent's or a person's change of it in one line.

use crate::desk::{Desk, swap};

pub const BODY: &str = "def f(x):\n    a()\n    z()\n";

pub fn edit(desk: &mut Desk, agent: &'static str, old: &str, new: &str) {
    desk.read(agent);
    desk.edit(agent, swap(old, new)).done();
}

pub fn person(desk: &mut Desk, old: &str, new: &str) {
    desk.save(desk.text().replace(old, new));
}
