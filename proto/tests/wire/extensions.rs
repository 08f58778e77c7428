//! What is added to a released message travels behind it, and peers of other releases can do without it.

use readledger_proto::frame::{self, Body, FrameError, Header};
use readledger_proto::notice::*;
use readledger_proto::reply::{Excerpt, InDefinition, Reply};
use readledger_proto::request::Check;

fn body(message: &impl Body) -> Vec<u8> {
    frame::encode(0, 0, message).unwrap().split_off(Header::LEN)
}

fn changed(path: &str) -> Changed {
    Changed::new(Excerpt::new(path.into(), vec![], vec![]), vec![], false, false, None)
}

fn reply(notices: Vec<Notice>) -> Reply<()> {
    Reply { notices, outcome: Ok(()) }
}

fn extended() -> Reply<()> {
    let mut second = changed("b");
    second.loss = Some(Loss::new(3, true));
    second.excerpt.definitions = vec![InDefinition::new(1, "f".into())];
    reply(vec![
        Notice::Commit(Commit::new("1a".into(), "s".into(), "bob".into(), vec!["a".into()])),
        Notice::Changed(changed("a")),
        Notice::Forgotten(Forgotten::new(vec!["c".into()], 0)),
        Notice::Changed(second),
    ])
}

/// A trailer of one extension, laid out by hand.
fn trailer(name: &str, is_required: bool) -> Vec<u8> {
    [&[1, name.len() as u8], name.as_bytes(), &[0, u8::from(is_required), 1, 1]].concat()
}

#[test]
fn added_fields_and_notices_come_back_in_their_places() {
    assert_eq!(frame::decode::<Reply<()>>(&body(&extended())).unwrap(), extended());
}

#[test]
fn the_trailer_is_frozen() {
    let mut gone = Deleted::new("a".into(), Author::Outside);
    gone.loss = Some(Loss::new(3, true));
    assert_eq!(body(&gone), b"\x01a\x01\x01\x0cDeleted.loss\x00\x00\x03\x01\x03\x01");
}

/// The same reply as [`extended`], without its extensions.
fn bare() -> Vec<u8> {
    body(&reply(vec![Notice::Changed(changed("a")), Notice::Changed(changed("b"))]))
}

#[test]
fn extensions_follow_the_released_body() {
    assert!(body(&extended()).starts_with(&bare()));
}

#[test]
fn an_unknown_extension_is_skipped_unless_it_is_required() {
    let check = Check { path: "a".into() };
    let decode = |is_required| frame::decode::<Check>(&[body(&check), trailer("Check.deep", is_required)].concat());
    assert_eq!(decode(false).unwrap(), check);
    assert!(matches!(decode(true), Err(FrameError::Unsupported(name)) if name == "Check.deep"));
}

#[test]
fn a_damaged_trailer_is_an_error_or_a_sound_message() {
    let (whole, released) = (body(&extended()), bare().len());
    for at in released..whole.len() {
        assert_eq!(frame::decode::<Reply<()>>(&whole[..at]).is_ok(), at == released);
        for damage in [&[0][..], &[200], &[252, 255, 255, 255, 255], &[253, 0, 0, 0, 0, 0, 1, 0, 0]] {
            if let Ok(message) = frame::decode::<Reply<()>>(&[&whole[..at], damage, &whole[at + 1..]].concat()) {
                assert_eq!(frame::decode::<Reply<()>>(&body(&message)).unwrap(), message);
            }
        }
    }
}
