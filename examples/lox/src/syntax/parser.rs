//! The parser's state: its place among the tokens, and its errors.
//!
//! After an error the parser carries on with a placeholder, and stays silent until the next
//! statement begins. The tree is then thrown away.

use super::scanner::{Kind, Scanner, Token};
use super::scope::{ClassScope, FunctionScope};
use super::tree::{Name, Program, Role, Statement};
use std::collections::HashMap;

pub struct Parser<'s> {
    scanner: Scanner<'s>,
    pub previous: Token<'s>,
    pub current: Token<'s>,
    errors: Vec<String>,
    recovering: bool,
    abandoned: bool,
    names: HashMap<&'s str, Name>,
    pub captured: Vec<bool>,
    pub functions: Vec<FunctionScope<'s>>,
    pub classes: Vec<ClassScope>,
    pub nesting: usize,
}

impl<'s> Parser<'s> {
    pub fn new(source: &'s str) -> Self {
        let start = Token {
            kind: Kind::End,
            text: "",
            line: 1,
        };
        let mut parser = Self {
            scanner: Scanner::new(source),
            previous: start,
            current: start,
            errors: Vec::new(),
            recovering: false,
            abandoned: false,
            names: HashMap::from([("init", Name::INIT)]),
            captured: Vec::new(),
            functions: Vec::new(),
            classes: Vec::new(),
            nesting: 0,
        };
        parser.begin_function(Role::Script);
        parser.advance();
        parser
    }

    pub fn finish(mut self, body: Vec<Statement>) -> Result<Program, Vec<String>> {
        if !self.errors.is_empty() {
            return Err(self.errors);
        }
        let name = self.name("script");
        let script = self.end_function(name, 0, body);
        let mut names = vec![String::new(); self.names.len()];
        for (text, name) in self.names {
            names[name.index()] = text.to_owned();
        }
        Ok(Program {
            script,
            names,
            captured: self.captured,
        })
    }

    pub fn name(&mut self, text: &'s str) -> Name {
        let next = Name(self.names.len() as u32);
        if next.0 == Name::LIMIT - 1 {
            self.abandon("Too many names in one program.");
        }
        *self.names.entry(text).or_insert(next)
    }

    pub fn advance(&mut self) {
        self.previous = self.current;
        loop {
            self.current = self.scanner.next();
            if self.current.kind != Kind::Error {
                return;
            }
            self.error_at_current(self.current.text);
        }
    }

    pub fn at_end(&self) -> bool {
        self.current.kind == Kind::End
    }

    /// Whether the next token is this keyword or punctuation.
    pub fn sees(&self, text: &str) -> bool {
        self.current.text == text
    }

    pub fn accept(&mut self, text: &str) -> bool {
        let seen = self.sees(text);
        if seen {
            self.advance();
        }
        seen
    }

    pub fn expect(&mut self, text: &str, place: &str) {
        if !self.accept(text) {
            self.error_at_current(&format!("Expect '{text}' {place}."));
        }
    }

    pub fn identifier(&mut self, what: &str) -> &'s str {
        if self.current.kind == Kind::Identifier {
            self.advance();
        } else {
            self.error_at_current(&format!("Expect {what}."));
        }
        self.previous.text
    }

    pub fn error(&mut self, message: &str) {
        self.error_at(self.previous, message);
    }

    pub fn error_at_current(&mut self, message: &str) {
        self.error_at(self.current, message);
    }

    fn error_at(&mut self, token: Token, message: &str) {
        if std::mem::replace(&mut self.recovering, true) || self.abandoned {
            return;
        }
        let place = match token.kind {
            Kind::End => " at end".to_owned(),
            Kind::Error => String::new(),
            _ => format!(" at '{}'", token.text),
        };
        self.errors
            .push(format!("[line {}] Error{place}: {message}", token.line));
    }

    /// Reports a last error, and ignores the rest of the source.
    pub fn abandon(&mut self, message: &str) {
        self.error(message);
        self.abandoned = true;
        self.scanner.stop();
        self.current = self.scanner.next();
    }

    /// After an error, skips to where a statement seems to begin.
    pub fn recover(&mut self) {
        const STARTS: [&str; 8] = [
            "class", "fun", "var", "for", "if", "while", "print", "return",
        ];
        if std::mem::take(&mut self.recovering) {
            while !self.at_end()
                && self.previous.text != ";"
                && !STARTS.contains(&self.current.text)
            {
                self.advance();
            }
        }
    }
}
