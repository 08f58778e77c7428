//! The bytes of released messages never change, and no bytes can harm a decoder.

mod extensions;
mod samples;

use std::collections::BTreeMap;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use readledger_proto::frame::{Header, MAX_BODY};
use readledger_proto::{Hello, Release};

/// A name and a frame in hex on each line. Lines are added, and never changed or removed.
const GOLDEN: &str = include_str!("golden.txt");

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

#[test]
fn the_hello_is_frozen() {
    let hello = Hello { versions: 1..=2, release: Release(3, 4, 5), pid: 6, instance: 7 };
    assert_eq!(hex(&hello.to_bytes()), concat!("524c4447", "01000200", "030004000500", "06000000", "0700000000000000"));
    assert_eq!(Hello::from_bytes(&hello.to_bytes()).unwrap(), hello);
    assert!(Hello::from_bytes(&[0; Hello::LEN]).is_err());
}

#[test]
fn a_shared_version_lies_in_both_ranges() {
    let shared = |versions| Hello { versions, ..Hello::ours(0) }.shared_version();
    assert_eq!(shared(1..=2), Some(2));
    assert_eq!(shared(0..=u16::MAX), Some(*readledger_proto::PROTOCOL.end()));
    assert_eq!([shared(1..=1), shared(900..=901)], [None, None]);
}

#[test]
fn every_message_has_its_golden_bytes() {
    let mut golden: BTreeMap<_, _> = GOLDEN.lines().filter_map(|line| line.split_once(' ')).collect();
    let mut wrong = String::new();
    for sample in samples::all() {
        if golden.remove(&*sample.name) != Some(&hex(&sample.frame)) {
            wrong += &format!("{} {}\n", sample.name, hex(&sample.frame));
        }
    }
    assert!(wrong.is_empty(), "these are new, or break a released message:\n{wrong}");
    assert!(golden.is_empty(), "these have lost their sample: {golden:?}");
}

#[test]
fn a_header_cannot_claim_too_much() {
    let header = |len: usize| Header::from_bytes(&Header { len: len as u32, kind: 1, id: 2 }.to_bytes());
    assert_eq!(header(MAX_BODY).unwrap(), Header { len: MAX_BODY as u32, kind: 1, id: 2 });
    assert!(header(MAX_BODY + 1).is_err());
}

#[test]
fn a_body_that_is_cut_or_padded_is_refused() {
    for sample in samples::all() {
        let body = &sample.frame[Header::LEN..];
        assert!((0..body.len()).all(|len| (sample.recode)(&body[..len]).is_err()), "{}", sample.name);
        assert!((sample.recode)(&[body, &[0]].concat()).is_err(), "{}", sample.name);
    }
}

/// An allocation that fails aborts the process, so this also shows that no claimed length is believed.
#[test]
fn a_huge_length_anywhere_is_refused_or_is_only_a_number() {
    for sample in samples::all() {
        let body = &sample.frame[Header::LEN..];
        for (at, length) in (0..body.len()).flat_map(|at| [1 << 40, u64::MAX / 8, u64::MAX].map(|length| (at, length)))
        {
            let damaged = [&body[..at], &[253], &length.to_le_bytes(), &body[at + 1..]].concat();
            assert!((sample.recode)(&damaged).map_or(true, |again| again.len() <= damaged.len()), "{}", sample.name);
        }
    }
}

#[test]
fn damaged_and_random_bodies_decode_soundly_or_not_at_all() {
    // 251 to 254 open bincode's longer numbers.
    let byte = || prop_oneof![0..4u8, 250..=255u8, any::<u8>()];
    let splices = vec((any::<Index>(), 0..3usize, vec(byte(), 0..4)), 1..4);
    let inputs = (splices, vec(byte(), 0..64));
    for (sample, seed) in samples::all().into_iter().zip(1..) {
        let config = Config { rng_seed: RngSeed::Fixed(seed), failure_persistence: None, ..Config::default() };
        let outcome = TestRunner::new(config).run(&inputs, |(splices, noise)| {
            let mut damaged = sample.frame[Header::LEN..].to_vec();
            for (at, removed, added) in splices {
                let at = at.index(damaged.len() + 1);
                damaged.splice(at..damaged.len().min(at + removed), added);
            }
            for body in [damaged, noise] {
                if let Ok(canonical) = (sample.recode)(&body) {
                    prop_assert!(canonical.len() <= body.len());
                    prop_assert_eq!((sample.recode)(&canonical).ok(), Some(canonical));
                }
            }
            Ok(())
        });
        assert!(outcome.is_ok(), "{}: {outcome:?}", sample.name);
    }
}
