//! The engine's values as wire messages.

use readledger_engine::{self as engine, Author, Label, LossCause, Span, Version};
use readledger_proto::FilePath;
use readledger_proto::notice::{Changed, Loss, NoLines, Place, TakenBy, Unshown};
use readledger_proto::reply::{Clip, Cut, Effect, Excerpt, InDefinition, Line, LineRange, Removed};

use crate::tracker::wire_author;

const MAX_AUTHORS: usize = 4;
/// The most definitions, or else places, by which a notice names changes that it sums up.
const MAX_NAMED: usize = 12;
const MAX_NAME_CHARS: usize = 60;
/// The most that is repeated of a command, or of a line that is lost.
const MAX_QUOTED_CHARS: usize = 120;

pub fn lines(excerpt: &engine::Excerpt) -> Vec<Line> {
    let lines = excerpt.lines.iter().map(|shown| {
        let whole = excerpt.text.line(shown.line);
        let id = match shown.label {
            Label::Id(id) => Some(id.spelt()),
            Label::Witness(witness) => Some(witness.to_string()),
            Label::None => None,
        };
        let chars = |text: &str| text.chars().count() as u32;
        let clip = (!excerpt.is_whole(shown))
            .then(|| Clip::new(chars(&whole[..shown.part.start]), chars(&whole[shown.part.end..])));
        Line::new(shown.line as u32 + 1, id, whole[shown.part.clone()].to_owned(), clip)
    });
    lines.collect()
}

pub fn excerpt(path: &FilePath, excerpt: &engine::Excerpt) -> Excerpt {
    let cuts = excerpt.cuts.iter().map(|&(at, count)| Cut::new(at as u32, count as u32));
    let mut sent = Excerpt::new(path.clone(), lines(excerpt), cuts.collect());
    sent.definitions =
        excerpt.definitions.iter().map(|(line, name)| InDefinition::new(*line as u32 + 1, name.clone())).collect();
    sent.removed = excerpt.removed.iter().map(|(at, gist)| Removed::new(*at as u32, gist.clone())).collect();
    sent
}

/// How much is lost, and what took it.
pub fn loss(loss: Option<&engine::LossNotice>) -> (Option<Loss>, Option<TakenBy>) {
    let Some(loss) = loss else { return (None, None) };
    let start = |text: &str| text.chars().take(MAX_QUOTED_CHARS).collect();
    let taken_by = match (&loss.culprit, loss.cause) {
        (Some(culprit), _) => {
            Some(TakenBy::Command { agent: culprit.agent.to_string(), command: start(&culprit.command) })
        }
        (None, LossCause::Reverted) => Some(TakenBy::Revert),
        (None, LossCause::Stashed) => Some(TakenBy::Stash),
        (None, LossCause::SetAside) => {
            Some(TakenBy::Pull(loss.text.iter().take(MAX_NAMED).map(|line| start(line)).collect()))
        }
        (None, LossCause::Overwritten | LossCause::Corrected) => None,
    };
    (Some(Loss::new(loss.lines as u32, loss.can_redo)), taken_by)
}

/// What a change does to a file, by whether there is one before and after it.
pub fn effect(was_there: bool, is_there: bool) -> Effect {
    match (was_there, is_there) {
        (false, _) => Effect::Created,
        (true, false) => Effect::Deleted,
        (true, true) => Effect::Edited,
    }
}

/// The same for a change from one version to another, which may be the same.
pub fn effect_between(before: Version, after: Version) -> Effect {
    if before == after { Effect::Unaltered } else { effect(before != Version::ABSENT, after != Version::ABSENT) }
}

pub fn range(span: Span) -> LineRange {
    LineRange::new(span.start as u32 + 1, span.end as u32)
}

/// The notice of a change, with the last few authors and the first few places.
pub fn changed(path: &FilePath, changed: &engine::Changed) -> Changed {
    let by =
        |authors: &[Author]| authors[authors.len().saturating_sub(MAX_AUTHORS)..].iter().map(wire_author).collect();
    let (lines, rest) = (excerpt(path, &changed.excerpt), changed.rest.map(range));
    let mut notice = Changed::new(lines, by(&changed.authors), changed.formatting_only, changed.loss.is_some(), rest);
    (notice.loss, notice.taken_by) = loss(changed.loss.as_ref());
    notice.yours_changed_by = changed.rewriters.iter().map(|name| name.to_string()).collect();
    let (mut places, mut unshown): (Vec<_>, Vec<_>) =
        changed.places.iter().cloned().partition(|place| changed.excerpt.shows(place.span));
    if let Some(summed) = &changed.unshown {
        let names = summed.definitions.iter().take(MAX_NAMED).map(|name| name.chars().take(MAX_NAME_CHARS).collect());
        let others = summed.definitions.len().saturating_sub(MAX_NAMED) as u32;
        let touches_yours = summed.touches_own || notice.overwritten || !notice.yours_changed_by.is_empty();
        notice.unshown = Some(Unshown::new(summed.places.len() as u32, names.collect(), others, touches_yours));
        let listed = if summed.definitions.is_empty() { MAX_NAMED } else { 0 };
        unshown = summed.places.iter().take(listed).cloned().collect();
    }
    unshown.truncate(MAX_NAMED);
    places.append(&mut unshown);
    notice.places = places.iter().map(|place| Place::new(range(place.span), by(&place.authors))).collect();
    notice.no_lines = changed.no_lines.map(|why| match why {
        engine::NoLines::InOutcome => NoLines::InOutcome,
        engine::NoLines::SameLines => NoLines::SameLines,
        engine::NoLines::NotText => NoLines::NotText,
    });
    notice
}
