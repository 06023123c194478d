//! The lines of a text that a person wrote, however their editor or shell saved it.

use std::io::{self, BufRead, Read};
use std::mem;

use encoding_rs::{Decoder, DecoderResult, UTF_8};

const MAX_LINE_MIB: usize = 1;

/// Lines of UTF-8, or of UTF-16 after a byte order mark. They end at LF, CRLF, CR or the end of the
/// text, and each is given as soon as it has come. No error quotes the text, and an error is final.
pub(crate) struct Lines<R> {
    source: R,
    /// `None` after the end.
    decoder: Option<Decoder>,
    after_cr: bool,
}

impl<R: BufRead> Lines<R> {
    pub(crate) fn new(source: R) -> Self {
        Self { source, decoder: Some(UTF_8.new_decoder()), after_cr: false }
    }

    fn read(&mut self, mut decoder: Decoder) -> io::Result<Option<String>> {
        let mut line = String::new();
        // Fed a byte at a time, the decoder never runs past the end of the line.
        while line.len() <= MAX_LINE_MIB << 20 {
            let byte = (&mut self.source).bytes().next().transpose()?;
            line.reserve(16);
            let (outcome, _) = decoder.decode_to_string_without_replacement(
                byte.as_slice(),
                &mut line,
                byte.is_none(),
            );
            if outcome != DecoderResult::InputEmpty {
                return Err(io::Error::other("it is not UTF-8 text"));
            } else if byte.is_none() {
                return Ok(Some(line).filter(|line| !line.is_empty()));
            } else if !line.is_empty() && mem::take(&mut self.after_cr) && line == "\n" {
                line.clear();
            } else if line.ends_with(['\r', '\n']) {
                (self.after_cr, self.decoder) = (line.pop() == Some('\r'), Some(decoder));
                return Ok(Some(line));
            }
        }
        Err(io::Error::other(format!("a line is longer than the limit of {MAX_LINE_MIB} MiB")))
    }
}

impl<R: BufRead> Iterator for Lines<R> {
    type Item = io::Result<String>;

    fn next(&mut self) -> Option<Self::Item> {
        let decoder = self.decoder.take()?;
        self.read(decoder).transpose()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lines(source: impl BufRead) -> Result<Vec<String>, String> {
        Lines::new(source).collect::<io::Result<_>>().map_err(|cause| cause.to_string())
    }

    #[test]
    fn each_way_to_save_a_text_gives_the_same_lines() {
        for text in ["é\n\nb\n", "é\n\nb", "\u{feff}é\r\n\r\nb\r\n", "é\r\rb\r", "é\r\n\nb"] {
            assert_eq!(lines(text.as_bytes()).unwrap(), ["é", "", "b"], "{text:?}");
        }
        for order in [u16::to_le_bytes, u16::to_be_bytes] {
            let bytes: Vec<u8> = "\u{feff}é\r\n\r\nb\r\n".encode_utf16().flat_map(order).collect();
            assert_eq!(lines(&bytes[..]).unwrap(), ["é", "", "b"]);
        }
    }

    #[test]
    fn other_encodings_and_endless_lines_are_refused() {
        assert_eq!(lines(&b"caf\xe9"[..]).unwrap_err(), "it is not UTF-8 text");
        assert!(lines(io::BufReader::new(io::repeat(b'a'))).unwrap_err().contains("1 MiB"));
    }
}
