//! Reads and decodes the files. Nothing here uses runtime-core.

use super::Failure;
use encoding_rs::{Decoder, DecoderResult, UTF_8};
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::{mem, slice};

/// The files as text, in pieces that end between words.
pub(crate) struct Input<'a> {
    paths: slice::Iter<'a, PathBuf>,
    stdin: Box<dyn Read + Send + 'a>,
    /// The path being read, which has no `File` if it is `-`.
    open: Option<(&'a PathBuf, Option<File>, Decoder)>,
    /// The start of a word that the last piece cut off.
    rest: String,
}

fn is_stdin(path: &Path) -> bool {
    path.as_os_str() == "-"
}

impl<'a> Input<'a> {
    /// The path `-` stands for `stdin`.
    pub(crate) fn new(paths: &'a [PathBuf], stdin: impl Read + Send + 'a) -> Self {
        Self {
            paths: paths.iter(),
            stdin: Box::new(stdin),
            open: None,
            rest: String::new(),
        }
    }

    /// The total length of the files not yet opened, unless one of them is a stream.
    pub(super) fn size(&self) -> Option<u64> {
        let length = |path: &PathBuf| {
            let file = path.metadata().ok()?;
            (file.is_file() && !is_stdin(path)).then_some(file.len())
        };
        self.paths.clone().map(length).sum()
    }

    /// The next piece, and how many bytes were read for it.
    pub(super) fn next_piece(&mut self) -> Result<Option<(String, usize)>, Failure> {
        const PIECE: usize = 64 << 10;
        let (path, mut file, mut decoder) = match self.open.take() {
            Some(open) => open,
            None => {
                let Some(path) = self.paths.next() else {
                    return Ok(None);
                };
                let file = (!is_stdin(path)).then(|| File::open(path)).transpose();
                let file = file.map_err(|error| format!("{path:?}: {error}"))?;
                (path, file, UTF_8.new_decoder())
            }
        };
        let mut bytes = Vec::with_capacity(PIECE);
        let source: &mut dyn Read = match &mut file {
            Some(file) => file,
            None => &mut self.stdin,
        };
        let read = source.take(PIECE as u64).read_to_end(&mut bytes);
        let is_last = read.map_err(|error| format!("{path:?}: {error}"))? < PIECE;

        let mut text = mem::take(&mut self.rest);
        let start = text.len();
        text.reserve(
            decoder
                .max_utf8_buffer_length_without_replacement(bytes.len())
                .unwrap(),
        );
        let (result, _) = decoder.decode_to_string_without_replacement(&bytes, &mut text, is_last);
        if result != DecoderResult::InputEmpty {
            let encoding = decoder.encoding().name();
            return Err(format!("{path:?}: not valid {encoding}; save it as UTF-8").into());
        }
        if !is_last {
            self.open = Some((path, file, decoder));
            self.rest = match text[start..].rfind(char::is_whitespace) {
                Some(space) => text.split_off(start + space),
                None => mem::take(&mut text),
            };
        }
        Ok(Some((text, bytes.len())))
    }
}
