//! Parses expressions, by precedence climbing.

use super::limits;
use super::parser::Parser;
use super::scanner::Kind;
use super::tree::{Arithmetic, Comparison, Expression, Form, Literal, Name};

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Precedence {
    Assignment,
    Or,
    And,
    Equality,
    Comparison,
    Term,
    Factor,
    Unary,
    Call,
}

impl Precedence {
    fn of_infix(text: &str) -> Option<Self> {
        Some(match text {
            "or" => Self::Or,
            "and" => Self::And,
            "==" | "!=" => Self::Equality,
            "<" | "<=" | ">" | ">=" => Self::Comparison,
            "+" | "-" => Self::Term,
            "*" | "/" => Self::Factor,
            "(" | "." => Self::Call,
            _ => return None,
        })
    }
}

impl Parser<'_> {
    pub fn expression(&mut self) -> Expression {
        self.operand(Precedence::Assignment)
    }

    pub fn node(&mut self, form: Form) -> Expression {
        let node = Expression::new(form, self.previous.line);
        self.check_height(node.height);
        node
    }

    /// Parses an expression whose operators bind at least as tightly as `least`.
    fn operand(&mut self, least: Precedence) -> Expression {
        self.nested(|parser| {
            let can_assign = least == Precedence::Assignment;
            let Some(mut left) = parser.prefix(can_assign) else {
                parser.error("Expect expression.");
                return parser.node(Form::Literal(Literal::Nil));
            };
            while Precedence::of_infix(parser.current.text).is_some_and(|it| it >= least) {
                parser.advance();
                let form = parser.infix(left, can_assign);
                left = parser.node(form);
            }
            if can_assign && parser.accept("=") {
                parser.error("Invalid assignment target.");
            }
            left
        })
    }

    fn prefix(&mut self, can_assign: bool) -> Option<Expression> {
        self.advance();
        let form = match (self.previous.kind, self.previous.text) {
            (Kind::Number, digits) => self.constant(Form::Number(digits.parse().ok()?)),
            (Kind::String, quoted) => self.constant(Form::String(quoted.trim_matches('"').into())),
            (Kind::Identifier, text) => {
                let variable = self.resolve(text);
                if can_assign && self.accept("=") {
                    Form::Assign(variable, self.expression())
                } else {
                    Form::Variable(variable)
                }
            }
            (_, "nil") => self.literal(Literal::Nil),
            (_, "false") => self.literal(Literal::False),
            (_, "true") => self.literal(Literal::True),
            (_, "!") => self.unary(Form::Not),
            (_, "-") => self.unary(Form::Negate),
            (_, "this") => {
                if self.classes.is_empty() {
                    self.error("Can't use 'this' outside of a class.");
                }
                Form::This(self.resolve("this"))
            }
            (_, "super") => self.super_method(),
            (_, "(") => {
                let inner = self.expression();
                self.expect(")", "after expression");
                return Some(inner);
            }
            _ => return None,
        };
        Some(self.node(form))
    }

    fn constant(&mut self, form: Form) -> Form {
        self.count_constant();
        self.count_bytes(2);
        form
    }

    fn literal(&mut self, literal: Literal) -> Form {
        self.count_bytes(1);
        Form::Literal(literal)
    }

    fn unary(&mut self, form: fn(Expression) -> Form) -> Form {
        self.count_bytes(1);
        form(self.operand(Precedence::Unary))
    }

    fn super_method(&mut self) -> Form {
        match self.classes.last() {
            None => self.error("Can't use 'super' outside of a class."),
            Some(class) if class.has_superclass => {}
            Some(_) => self.error("Can't use 'super' in a class with no superclass."),
        }
        self.expect(".", "after 'super'");
        let name = self.property("superclass method name");
        let this = self.resolve("this");
        let arguments = self.accept("(").then(|| self.arguments());
        Form::Super {
            this,
            class: self.resolve("super"),
            name,
            arguments,
        }
    }

    fn infix(&mut self, left: Expression, can_assign: bool) -> Form {
        match self.previous.text {
            "(" => {
                self.count_bytes(1);
                Form::Call(left, self.arguments())
            }
            "." => self.dot(left, can_assign),
            "or" => {
                self.count_jump();
                self.logical(true, left, Precedence::Or)
            }
            "and" => self.logical(false, left, Precedence::And),
            "==" => self.compare(Comparison::Equal, left),
            "<" => self.compare(Comparison::Less, left),
            ">" => self.compare(Comparison::Greater, left),
            "!=" => self.compare_negated(Comparison::Equal, left),
            ">=" => self.compare_negated(Comparison::Less, left),
            "<=" => self.compare_negated(Comparison::Greater, left),
            "+" => self.arithmetic(Arithmetic::Add, left),
            "-" => self.arithmetic(Arithmetic::Subtract, left),
            "*" => self.arithmetic(Arithmetic::Multiply, left),
            _ => self.arithmetic(Arithmetic::Divide, left),
        }
    }

    fn logical(&mut self, stop_at: bool, left: Expression, least: Precedence) -> Form {
        let jump = self.count_branch();
        let right = self.operand(least);
        self.land(jump);
        Form::Logical {
            stop_at,
            left,
            right,
        }
    }

    fn compare(&mut self, comparison: Comparison, left: Expression) -> Form {
        self.count_bytes(1);
        let right = self.operand(match comparison {
            Comparison::Equal => Precedence::Comparison,
            Comparison::Less | Comparison::Greater => Precedence::Term,
        });
        Form::Compare(comparison, left, right)
    }

    fn compare_negated(&mut self, comparison: Comparison, left: Expression) -> Form {
        self.count_bytes(1);
        let form = self.compare(comparison, left);
        Form::Not(self.node(form))
    }

    fn arithmetic(&mut self, operator: Arithmetic, left: Expression) -> Form {
        self.count_bytes(1);
        let right = self.operand(match operator {
            Arithmetic::Add | Arithmetic::Subtract => Precedence::Factor,
            Arithmetic::Multiply | Arithmetic::Divide => Precedence::Unary,
        });
        Form::Arithmetic(operator, left, right)
    }

    fn dot(&mut self, object: Expression, can_assign: bool) -> Form {
        let name = self.property("property name after '.'");
        if can_assign && self.accept("=") {
            if let (Form::This(_), Some(class)) = (&*object.form, self.classes.last_mut()) {
                class.fields.push(name);
            }
            Form::Set(object, name, self.expression())
        } else if self.accept("(") {
            Form::Invoke(object, name, self.arguments())
        } else {
            Form::Get(object, name)
        }
    }

    pub fn property(&mut self, what: &str) -> Name {
        let text = self.identifier(what);
        self.count_constant();
        self.count_bytes(2);
        self.name(text)
    }

    fn arguments(&mut self) -> Vec<Expression> {
        let mut arguments = Vec::new();
        let mut more = !self.sees(")");
        while more {
            arguments.push(self.expression());
            if arguments.len() == limits::ARGUMENTS + 1 {
                self.error("Can't have more than 255 arguments.");
            }
            more = self.accept(",");
        }
        self.expect(")", "after arguments");
        self.count_bytes(1);
        arguments
    }
}
