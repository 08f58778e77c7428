//! `read`: lines of a file, or the entries of a folder.

use readledger_engine::{self as engine, Encoding, Labels, Span};
use readledger_proto::FilePath;
use readledger_proto::reply::{Definition, Hunks, Listing, Outline, Page, Reading, Unchanged};
use readledger_proto::request::{Ids, Read};
use readledger_wording::{problem, size};

use readledger_wording::NoDefinition;

use super::Refusable;
use super::call::AgentCall;
use super::paths::Target;
use super::wire;
use crate::disk;
use crate::state::{LockedFile, Unreadable};

const DEFAULT_CONTEXT: u32 = 10;
const MAX_AROUND: usize = 1000;

pub fn read(call: &mut AgentCall, request: Read) -> Refusable<Reading> {
    let target = call.guard.readable(&request.path)?;
    call.expect_notices();
    let mut file = call.open(&target);
    let encoding = file.history.head().encoding().name();
    call.room.take(if request.outline {
        size::around_outline(&target.shown)
    } else {
        size::around_page(&target.shown, encoding)
    });
    if file.unreadable == Some(Unreadable::Folder) {
        drop(file);
        if request.outline || request.symbol.is_some() {
            return Err(problem::no_definition(&target.shown, &NoDefinition::Folder));
        }
        return list(call, &target, &request).map(Reading::Listing);
    }
    let reading = call.guard.require_text(&target, &file).and_then(|()| text(call, &target, &mut file, &request));
    call.close(&target, file);
    reading
}

fn text(call: &mut AgentCall, target: &Target, file: &mut LockedFile, request: &Read) -> Refusable<Reading> {
    let head = file.history.head().clone();
    let mut spans = spans(request, target, head.len())?;
    if let Some(symbol) = &request.symbol {
        spans = file.history.symbol(symbol, &spans).map_err(|why| problem::no_definition(&target.shown, &why))?;
    }
    let labels = match request.ids {
        Ids::Witness => Labels::Witnesses,
        Ids::None => Labels::None,
        _ => Labels::Ids,
    };
    if request.outline {
        let outline = call.visit(file, |visit, room| visit.outline(&spans, labels, room));
        return Ok(Reading::Outline(outline_reply(
            target,
            outline.map_err(|why| problem::no_definition(&target.shown, &why))?,
        )));
    }
    let range = wire::range(Span::new(spans[0].start, spans[spans.len() - 1].end));
    let (read, total) = (engine::Read { spans, labels, force: request.force }, head.len() as u32);
    Ok(match call.visit(file, |visit, room| visit.read(&read, room)) {
        engine::Reading::Page(excerpt, rest) => {
            let encoding = (head.encoding() != Encoding::Utf8).then(|| head.encoding().name().to_owned());
            let mut page = Page::new(wire::excerpt(&target.shown, &excerpt), total, rest.map(wire::range), encoding);
            page.offers_outline = rest.is_some() && file.history.may_have_outline();
            Reading::Page(page)
        }
        engine::Reading::Hunks(excerpt) => {
            Reading::Hunks(Hunks::new(wire::excerpt(&target.shown, &excerpt), range, total))
        }
        engine::Reading::Unchanged { call: shown_by, renumbered } => {
            let (calls_ago, label) =
                (call.moment().call.0.saturating_sub(shown_by.0), call.agent.session.lock().label(shown_by));
            Reading::Unchanged(Unchanged::new(target.shown.clone(), range, label, calls_ago, renumbered))
        }
    })
}

fn outline_reply(target: &Target, outline: engine::Outline) -> Outline {
    let engine::Outline { excerpt, entries, next, has_errors } = outline;
    let definitions = entries
        .into_iter()
        .map(|entry| Definition::new(entry.path, entry.kind.to_owned(), entry.depth as u32, wire::range(entry.span)));
    let (total, next) = (excerpt.text.len() as u32, next.map(|line| line as u32 + 1));
    Outline::new(wire::excerpt(&target.shown, &excerpt), definitions.collect(), total, next, has_errors)
}

/// The lines or entries that a request asks for, out of `total`. There is always at least one span.
fn spans(request: &Read, target: &Target, total: usize) -> Refusable<Vec<Span>> {
    if request.around.len() > MAX_AROUND {
        return Err(problem::too_many_around(MAX_AROUND));
    }
    // Models count from 0 now and then.
    let index = |number: u32| number.saturating_sub(1) as usize;
    let (start, end) = (request.start.map_or(0, index), request.end.map_or(usize::MAX, |end| end as usize));
    if end <= start {
        return Err(problem::end_before_start(&target.shown, start + 1, end));
    }
    let context = request.context.unwrap_or(DEFAULT_CONTEXT) as usize;
    let blocks = request.around.iter().map(|&number| Span::line(index(number)).widened(context, total));
    let has_range = request.around.is_empty() || request.start.is_some() || request.end.is_some();
    let spans = Span::merged(blocks.chain(has_range.then(|| Span::new(start.min(total), end.min(total)))));
    match request.around.iter().copied().map(index).min().unwrap_or(start) {
        _ if !spans.is_empty() => Ok(spans),
        0 => Ok(vec![Span::default()]),
        line => Err(problem::past_the_end(&target.shown, line + 1, total)),
    }
}

fn list(call: &mut AgentCall, target: &Target, request: &Read) -> Refusable<Listing> {
    let entries = call
        .daemon
        .disk
        .list(&target.path)
        .map_err(|error| call.guard.unreadable(target, &Unreadable::Io(error.to_string())))?;
    let names = entries.into_iter().filter_map(|path| {
        // The dot leads through a symlink to a folder.
        let (mut name, is_folder) = (path.file_name()?.to_owned(), call.daemon.disk.kind(&path.join(".")).is_some());
        // A glob that ends with a slash only matches a folder by what is in it.
        call.guard.admit(&if is_folder { path.join("_") } else { path }).filter(|_| !disk::is_temp_name(&name))?;
        name.extend(is_folder.then_some("/".as_ref()));
        Some(FilePath::from(name))
    });
    let mut names: Vec<FilePath> = names.collect();
    names.sort_unstable();
    let (total, wanted) = (names.len(), spans(request, target, names.len())?[0]);
    let page: Vec<FilePath> = names.drain(wanted.range()).take_while(|name| call.room.take(size::path(name))).collect();
    let next = (page.len() < wanted.len()).then(|| (wanted.start + page.len() + 1) as u32);
    call.touched.push(target.path.clone());
    Ok(Listing::new(target.shown.clone(), page, total as u32, next))
}
