//! The ways to name a line.

use std::fmt;

use crate::text::Witness;

/// What stands before each line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Labels {
    /// Line ids.
    Ids,
    /// Witnesses.
    Witnesses,
    /// Only numbers.
    None,
}

/// Rises whenever the record of an agent's ids may have been lost, so that none of them is issued again.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Generation(pub u32);

/// The letters that keep apart ids with the same number and tag.
///
/// The generation is written in base 10 as `q` to `z`, then the serial in base 16 as `a` to `p`. Zero is written as
/// nothing, so most ids have no letters.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Suffix {
    pub generation: Generation,
    pub serial: u32,
}

impl Suffix {
    const GENERATION: (u8, u32) = (b'q', 10);
    const SERIAL: (u8, u32) = (b'a', 16);

    /// Letters that no suffix is written as give nothing.
    fn parse(letters: &str) -> Option<Self> {
        let number = |digits: &str, (zero, base): (u8, u32)| {
            digits.bytes().try_fold(0_u32, |n, letter| {
                let digit = u32::from(letter.checked_sub(zero)?);
                (digit < base && (n, digit) != (0, 0)).then_some(())?;
                n.checked_mul(base)?.checked_add(digit)
            })
        };
        let (generation, serial) = letters.split_at(letters.bytes().take_while(|&letter| letter >= b'q').count());
        Some(Self {
            generation: Generation(number(generation, Self::GENERATION)?),
            serial: number(serial, Self::SERIAL)?,
        })
    }
}

/// `42:c7`: the line that an agent was shown under that id.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LineId {
    pub(crate) line: usize,
    pub(crate) tag: u8,
    pub(crate) suffix: Suffix,
}

impl LineId {
    /// As it is shown. A page has hundreds, which `fmt` would be slow for.
    pub fn spelt(self) -> String {
        let mut text = String::with_capacity(16);
        push_digits(&mut text, self.line as u32 + 1, (b'0', 10));
        text.push(':');
        text.extend([self.tag >> 4, self.tag & 15].map(|digit| char::from(b"0123456789abcdef"[usize::from(digit)])));
        push_digits(&mut text, self.suffix.generation.0, Suffix::GENERATION);
        push_digits(&mut text, self.suffix.serial, Suffix::SERIAL);
        text
    }
}

/// Zero has no digits.
fn push_digits(text: &mut String, n: u32, (zero, base): (u8, u32)) {
    if n > 0 {
        push_digits(text, n / base, (zero, base));
        text.push(char::from(zero + (n % base) as u8));
    }
}

impl fmt::Display for LineId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.spelt())
    }
}

/// A line, as an agent names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum LineAddress {
    Id(LineId),
    /// It has the form of an id, with letters that are never issued.
    Invented {
        line: usize,
        tag: u8,
    },
    /// Counted from 0.
    Number(usize),
    Witness(Witness),
}

impl LineAddress {
    /// Text after a `|` is ignored, since models often copy the whole line.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.split('|').next()?.trim();
        if text.starts_with('h') {
            return Witness::parse(text).map(Self::Witness);
        }
        let (number, rest) = text.split_once(':').map_or((text, None), |(number, rest)| (number, Some(rest)));
        number.bytes().all(|byte| byte.is_ascii_digit()).then_some(())?;
        let line = number.parse::<u32>().ok()?.checked_sub(1)? as usize;
        let Some(rest) = rest else { return Some(Self::Number(line)) };
        let (tag, letters) = rest.split_at_checked(2)?;
        (tag.bytes().all(|b| b.is_ascii_hexdigit()) && letters.bytes().all(|b| b.is_ascii_lowercase())).then_some(())?;
        let tag = u8::from_str_radix(tag, 16).ok()?;
        Some(
            Suffix::parse(letters)
                .map_or(Self::Invented { line, tag }, |suffix| Self::Id(LineId { line, tag, suffix })),
        )
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::text::line_tag;

    #[test]
    fn tags_are_the_published_ones() {
        assert_eq!(["", "}", "fn main() {"].map(line_tag), [0xc5, 0x14, 0x92]);
    }

    #[test]
    fn what_is_not_an_address_does_not_parse() {
        for text in ["", "0", "-1", "+1", "1.5", "4:c", "4:zz", "4:+1", "4:c7B", "0:c7", "h123", "99999999999", "4:é"]
        {
            assert_eq!(LineAddress::parse(text), None, "{text}");
        }
    }

    proptest! {
        #[test]
        fn an_id_parses_back(line in 0..1_000_000usize, tag: u8, generation: u32, serial in 0..300u32) {
            let id = LineId { line, tag, suffix: Suffix { generation: Generation(generation), serial } };
            prop_assert_eq!(LineAddress::parse(&format!("{id}|text")), Some(LineAddress::Id(id)));
        }

        #[test]
        fn an_id_has_one_spelling(text in "[1-9]:[0-9a-f]{2}[a-z]{0,12}") {
            if let Some(LineAddress::Id(id)) = LineAddress::parse(&text) {
                prop_assert_eq!(id.to_string(), text);
            }
        }

        #[test]
        fn no_text_breaks_the_parser(text in "[0-9:|ha-z é\\t+-]{0,24}|.*") {
            if let Some(LineAddress::Number(line)) = LineAddress::parse(&text) {
                prop_assert!(text.contains(&(line + 1).to_string()));
            }
        }
    }
}
