//! Splits source text into tokens.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Punctuation, an operator or a keyword. The token's text says which.
    Fixed,
    Identifier,
    Number,
    String,
    /// Not a token. The text is the message.
    Error,
    End,
}

#[derive(Clone, Copy, Debug)]
pub struct Token<'s> {
    pub kind: Kind,
    pub text: &'s str,
    /// The line on which the token ends.
    pub line: u32,
}

const KEYWORDS: [&str; 16] = [
    "and", "class", "else", "false", "for", "fun", "if", "nil", "or", "print", "return", "super",
    "this", "true", "var", "while",
];

pub struct Scanner<'s> {
    rest: &'s str,
    line: u32,
}

impl<'s> Scanner<'s> {
    pub fn new(source: &'s str) -> Self {
        Self {
            rest: source,
            line: 1,
        }
    }

    pub fn next(&mut self) -> Token<'s> {
        self.skip_blanks();
        let (kind, length) = match self.rest.as_bytes() {
            [] => (Kind::End, 0),
            [b'!' | b'=' | b'<' | b'>', b'=', ..] => (Kind::Fixed, 2),
            [first, ..] if b"(){},.-+;/*!=<>".contains(first) => (Kind::Fixed, 1),
            [b'0'..=b'9', ..] => (Kind::Number, self.number_length()),
            [b'a'..=b'z' | b'A'..=b'Z' | b'_', ..] => {
                let length = self.end_of_run(0, |it| it.is_ascii_alphanumeric() || *it == b'_');
                let keyword = KEYWORDS.contains(&&self.rest[..length]);
                (
                    if keyword {
                        Kind::Fixed
                    } else {
                        Kind::Identifier
                    },
                    length,
                )
            }
            [b'"', ..] => match self.rest[1..].find('"') {
                Some(length) => (Kind::String, length + 2),
                None => return self.error(self.rest.len(), "Unterminated string."),
            },
            _ => return self.error(self.rest.ceil_char_boundary(1), "Unexpected character."),
        };
        let text = self.take(length);
        Token {
            kind,
            text,
            line: self.line,
        }
    }

    /// Discards the rest of the source.
    pub fn stop(&mut self) {
        self.rest = "";
    }

    fn skip_blanks(&mut self) {
        loop {
            self.take(self.end_of_run(0, |it| b" \t\r\n".contains(it)));
            if !self.rest.starts_with("//") {
                return;
            }
            self.take(self.end_of_run(0, |it| *it != b'\n'));
        }
    }

    fn number_length(&self) -> usize {
        let whole = self.end_of_run(0, u8::is_ascii_digit);
        match self.rest.as_bytes()[whole..] {
            [b'.', b'0'..=b'9', ..] => self.end_of_run(whole + 1, u8::is_ascii_digit),
            _ => whole,
        }
    }

    fn end_of_run(&self, start: usize, belongs: impl Fn(&u8) -> bool) -> usize {
        start + self.rest[start..].bytes().take_while(belongs).count()
    }

    fn take(&mut self, length: usize) -> &'s str {
        let taken;
        (taken, self.rest) = self.rest.split_at(length);
        self.line += taken.matches('\n').count() as u32;
        taken
    }

    fn error(&mut self, skipped: usize, text: &'static str) -> Token<'s> {
        self.take(skipped);
        Token {
            kind: Kind::Error,
            text,
            line: self.line,
        }
    }
}
