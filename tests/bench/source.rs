//! Generated Rust, and the benchmark's own record of what it should hold after edits.

use fastrand::Rng;

/// A file of ten-line functions. Each statement is unique, and carries a revision that edits raise.
#[derive(Clone)]
pub struct Source {
    /// Sets it apart from other files, since the daemon holds equal bytes only once.
    salt: usize,
    revisions: Vec<u32>,
}

/// A change to one line, which counts from 1.
pub struct Change {
    pub line: usize,
    pub old: String,
    pub new: String,
}

impl Source {
    pub fn new(salt: usize, lines: usize) -> Self {
        Self { salt, revisions: vec![0; lines] }
    }

    pub fn line(&self, n: usize) -> String {
        match n % 10 {
            1 => format!("// Part {n} of file {}.", self.salt),
            2 => format!("fn step_{n}() {{"),
            0 => "}".to_owned(),
            _ => format!("    let value_{n} = compute(input, \"item {n} rev {}\");", self.revisions[n - 1]),
        }
    }

    pub fn text(&self) -> String {
        (1..=self.revisions.len()).map(|n| self.line(n) + "\n").collect()
    }

    /// The numbers of the lines that can be revised.
    pub fn statements(&self) -> impl Iterator<Item = usize> + use<> {
        (1..=self.revisions.len()).filter(|n| n % 10 > 2)
    }

    pub fn revise(&mut self, line: usize) -> Change {
        let old = self.line(line);
        self.revisions[line - 1] += 1;
        Change { line, old, new: self.line(line) }
    }

    pub fn revise_any(&mut self, rng: &mut Rng) -> Change {
        self.revise(rng.usize(..self.revisions.len() / 10) * 10 + rng.usize(3..10))
    }
}

/// The path of a tree's nth file. A folder holds a hundred.
pub fn path(n: usize) -> String {
    format!("d{}/f{n}.rs", n / 100)
}
