//! Figures, their targets, and the Markdown that shows them.

use std::fmt::{self, Display, Formatter};
use std::time::Duration;

#[derive(Clone, Copy)]
pub enum Figure {
    Time(Duration),
    Megabytes(f64),
    PerSecond(f64),
    Percent(f64),
    Count(usize),
}

impl Figure {
    pub fn millis(millis: u64) -> Self {
        Self::Time(Duration::from_millis(millis))
    }

    pub fn bytes(bytes: u64) -> Self {
        Self::Megabytes(bytes as f64 / 1e6)
    }

    fn value(self) -> f64 {
        match self {
            Self::Time(time) => time.as_secs_f64(),
            Self::Megabytes(value) | Self::PerSecond(value) | Self::Percent(value) => value,
            Self::Count(count) => count as f64,
        }
    }
}

impl From<Duration> for Figure {
    fn from(time: Duration) -> Self {
        Self::Time(time)
    }
}

impl Display for Figure {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (value, unit) = match *self {
            Self::Time(time) if time.as_millis() == 0 => (time.as_secs_f64() * 1e6, " µs"),
            Self::Time(time) if time.as_secs() == 0 => (time.as_secs_f64() * 1e3, " ms"),
            Self::Time(time) => (time.as_secs_f64(), " s"),
            Self::Megabytes(value) => (value, " MB"),
            Self::PerSecond(value) => (value, "/s"),
            Self::Percent(value) => (value, "%"),
            Self::Count(count) => (count as f64, ""),
        };
        write!(f, "{}{unit}", rounded(value))
    }
}

/// About three digits, without trailing zeros.
fn rounded(value: f64) -> f64 {
    let scale = match value {
        100.0.. => 1.0,
        10.0.. => 10.0,
        _ => 100.0,
    };
    (value * scale).round() / scale
}

#[derive(Clone, Copy)]
pub enum Target {
    /// At least this many times the other's speed.
    Faster(f64),
    /// At most this many times the other's figure.
    Within(f64),
    AtMost(Figure),
    AtLeast(Figure),
}

pub struct Row {
    measure: String,
    ours: Figure,
    other: Option<(String, Figure)>,
    target: Option<Target>,
}

impl Row {
    /// The peer or floor. Without its figure, a relative target is left unjudged.
    pub fn beside(&mut self, name: impl ToString, figure: Option<impl Into<Figure>>) -> &mut Self {
        self.other = figure.map(|figure| (name.to_string(), figure.into()));
        self
    }

    pub fn target(&mut self, target: Target) {
        self.target = Some(target);
    }

    fn cells(&self) -> Vec<String> {
        let ours = self.ours.value();
        let other = self.other.as_ref().map(|(_, figure)| figure.value());
        let (target, met) = match self.target {
            Some(Target::Faster(times)) => (format!("{times}× the speed"), other.map(|other| other >= ours * times)),
            Some(Target::Within(times)) => (format!("within {times}×"), other.map(|other| ours <= other * times)),
            Some(Target::AtMost(limit)) => (format!("at most {limit}"), Some(ours <= limit.value())),
            Some(Target::AtLeast(limit)) => (format!("at least {limit}"), Some(ours >= limit.value())),
            None => (String::new(), None),
        };
        let ratio = other.filter(|&other| other > 0.0 && ours > 0.0).map(|other| match (self.ours, self.target) {
            (_, Some(Target::Faster(_))) => format!("{}× the speed", rounded(other / ours)),
            (Figure::Time(_), None | Some(Target::AtMost(_))) if ours < other => {
                format!("{}× the speed", rounded(other / ours))
            }
            (Figure::Time(_), _) => format!("{}× the time", rounded(ours / other)),
            _ => format!("{}×", rounded(ours / other)),
        });
        let other = self.other.as_ref().map(|(name, figure)| format!("{name}: {figure}"));
        let verdict = self.target.map_or("", |_| met.map_or("no peer", verdict));
        let (other, ratio) = (other.unwrap_or_default(), ratio.unwrap_or_default());
        vec![self.measure.clone(), self.ours.to_string(), other, ratio, target, verdict.to_owned()]
    }
}

pub fn verdict(met: bool) -> &'static str {
    if met { "yes" } else { "**no**" }
}

pub struct Table {
    pub head: &'static [&'static str],
    pub rows: Vec<Vec<String>>,
}

impl Display for Table {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if self.rows.is_empty() {
            return Ok(());
        }
        writeln!(f, "| {} |\n|{}", self.head.join(" | "), "---|".repeat(self.head.len()))?;
        self.rows.iter().try_for_each(|row| writeln!(f, "| {} |", row.join(" | ")))?;
        writeln!(f)
    }
}

/// All that a run found. A missed speed target is only shown, since it depends on the machine; a fault fails the run.
#[derive(Default)]
pub struct Report {
    rows: Vec<Row>,
    tables: Vec<Table>,
    faults: Vec<String>,
}

impl Report {
    pub fn row(&mut self, measure: impl ToString, ours: impl Into<Figure>) -> &mut Row {
        self.rows.push(Row { measure: measure.to_string(), ours: ours.into(), other: None, target: None });
        self.rows.last_mut().expect("a row was just added")
    }

    /// Adds a table, or continues the last one if it has the same head.
    pub fn table(&mut self, table: Table) {
        match self.tables.last_mut() {
            Some(last) if last.head == table.head => last.rows.extend(table.rows),
            _ => self.tables.push(table),
        }
    }

    pub fn fault(&mut self, sentence: String) {
        self.faults.push(sentence);
    }

    pub fn has_faults(&self) -> bool {
        !self.faults.is_empty()
    }
}

impl Display for Report {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let head = &["Measure", "readledger", "Peer or floor", "Ratio", "Target", "Met"];
        Table { head, rows: self.rows.iter().map(Row::cells).collect() }.fmt(f)?;
        self.tables.iter().try_for_each(|table| table.fmt(f))?;
        self.faults.iter().try_for_each(|fault| writeln!(f, "**Fault.** {fault}"))
    }
}
