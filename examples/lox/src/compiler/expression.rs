//! Compiles an expression for its value, for its effect, or as the condition of a jump.

use super::{Compiler, Jumps};
use crate::bytecode::{Constant, Op, Register};
use crate::syntax::tree::{Arithmetic, Comparison, Expression, Form, Literal, Variable};

/// The number, if the expression is one that fits in an instruction.
fn immediate(expression: &Expression) -> Option<f32> {
    match *expression.form {
        Form::Number(number) if f64::from(number as f32) == number => Some(number as f32),
        _ => None,
    }
}

impl Compiler<'_> {
    /// Evaluates into a new register.
    pub(super) fn push(&mut self, expression: &Expression) -> Register {
        let to = self.top;
        let from = self.scoped(|it| it.operand(expression));
        self.temporary();
        self.copy(to, from);
        to
    }

    pub(super) fn discard(&mut self, expression: &Expression) {
        self.scoped(|it| it.operand(expression));
    }

    /// Evaluates into any register, which may be a variable's own.
    pub(super) fn operand(&mut self, expression: &Expression) -> Register {
        self.evaluate(expression, None)
    }

    /// An operand that must keep its value while `later` is evaluated.
    fn operand_before(&mut self, expression: &Expression, later_assigns: bool) -> Register {
        if later_assigns {
            self.push(expression)
        } else {
            self.operand(expression)
        }
    }

    fn operands(&mut self, left: &Expression, right: &Expression) -> (Register, Register) {
        (
            self.operand_before(left, right.assigns),
            self.operand(right),
        )
    }

    pub(super) fn variable(&mut self, variable: Variable) -> Register {
        self.register_of(variable).unwrap_or_else(|| {
            let to = self.temporary();
            self.load(to, variable);
            to
        })
    }

    /// Returns the register of the result. Where one instruction makes it, that is `preferred`.
    fn evaluate(&mut self, expression: &Expression, preferred: Option<Register>) -> Register {
        let first = self.top;
        let to = preferred.unwrap_or(first);
        let op = match *expression.form {
            Form::Literal(literal) => Op::Literal { to, literal },
            Form::Number(number) => Op::Number { to, number },
            Form::String(ref text) => {
                let index = self.constant(Constant::String(text.clone()));
                Op::Constant { to, index }
            }
            Form::Negate(ref value) => Op::Negate {
                to,
                from: self.operand(value),
            },
            Form::Arithmetic(operator, ref left, ref right) => {
                self.arithmetic(to, operator, left, right)
            }
            Form::Get(ref object, name) => Op::GetProperty {
                to,
                object: self.operand(object),
                name,
            },
            Form::Call(..) | Form::Invoke(..) | Form::Super { .. } => {
                let op = self.call(&expression.form);
                return self.finish(op, expression.line, first, first);
            }
            Form::Variable(variable) | Form::This(variable) => {
                self.line = expression.line;
                return self.variable(variable);
            }
            Form::Assign(variable, ref value) => {
                let from = self.evaluate(value, self.register_of(variable));
                self.line = expression.line;
                self.store(variable, from);
                return from;
            }
            Form::Set(ref object, name, ref value) => {
                let (object, from) = self.operands(object, value);
                self.line = expression.line;
                self.emit(Op::SetProperty { object, name, from });
                return from;
            }
            Form::Logical {
                stop_at,
                ref left,
                ref right,
            } => {
                let value = self.scoped(|it| it.push(left));
                let over = self.emit(Op::IfTruthy {
                    when: stop_at,
                    value,
                    target: 0,
                });
                self.push(right);
                self.land(vec![over]);
                return value;
            }
            Form::Not(_) | Form::Compare(..) => return self.boolean(expression),
        };
        self.finish(op, expression.line, first, to)
    }

    /// Emits an expression's last instruction, and frees all its temporaries but the first.
    fn finish(&mut self, op: Op, line: u32, first: Register, result: Register) -> Register {
        (self.line, self.top) = (line, first);
        self.temporary();
        self.emit(op);
        result
    }

    fn arithmetic(
        &mut self,
        to: Register,
        operator: Arithmetic,
        left: &Expression,
        right: &Expression,
    ) -> Op {
        if let Some(right) = immediate(right) {
            let left = self.operand(left);
            return match operator {
                Arithmetic::Add => Op::AddNumber { to, left, right },
                Arithmetic::Subtract => Op::SubtractNumber { to, left, right },
                Arithmetic::Multiply => Op::MultiplyNumber { to, left, right },
                Arithmetic::Divide => Op::DivideNumber { to, left, right },
            };
        }
        let (left, right) = self.operands(left, right);
        match operator {
            Arithmetic::Add => Op::Add { to, left, right },
            Arithmetic::Subtract => Op::Subtract { to, left, right },
            Arithmetic::Multiply => Op::Multiply { to, left, right },
            Arithmetic::Divide => Op::Divide { to, left, right },
        }
    }

    /// Lays out the callee's frame from the first free register, and returns the call.
    fn call(&mut self, form: &Form) -> Op {
        let base = self.top;
        match *form {
            Form::Call(ref callee, ref arguments) => {
                self.push(callee);
                self.temporary();
                Op::Call {
                    base,
                    arguments: self.arguments(arguments),
                }
            }
            Form::Invoke(ref object, name, ref arguments) => {
                self.temporary();
                let assigns = arguments.iter().any(|it| it.assigns);
                let mut object = self.scoped(|it| it.operand_before(object, assigns));
                let this = self.temporary();
                if object > this {
                    self.copy(this, std::mem::replace(&mut object, this));
                }
                Op::Invoke {
                    base,
                    object,
                    name,
                    arguments: self.arguments(arguments),
                }
            }
            Form::Super {
                this,
                class,
                name,
                ref arguments,
            } => {
                for variable in [class, this] {
                    let to = self.temporary();
                    self.load(to, variable);
                }
                match arguments {
                    Some(arguments) => Op::InvokeSuper {
                        base,
                        name,
                        arguments: self.arguments(arguments),
                    },
                    None => Op::GetSuper { base, name },
                }
            }
            _ => unreachable!("not a call"),
        }
    }

    fn arguments(&mut self, arguments: &[Expression]) -> u8 {
        for argument in arguments {
            self.push(argument);
        }
        arguments.len() as u8
    }

    fn boolean(&mut self, condition: &Expression) -> Register {
        let if_false = self.branch(condition, false);
        let to = self.temporary();
        self.emit(Op::Literal {
            to,
            literal: Literal::True,
        });
        let over = self.emit(Op::Jump { target: 0 });
        self.land(if_false);
        self.emit(Op::Literal {
            to,
            literal: Literal::False,
        });
        self.land(vec![over]);
        to
    }

    /// Returns the jumps that are taken if the condition's truth is `when`.
    pub(super) fn branch(&mut self, condition: &Expression, when: bool) -> Jumps {
        let op = match *condition.form {
            Form::Not(ref inner) => return self.branch(inner, !when),
            Form::Logical {
                stop_at,
                ref left,
                ref right,
            } => {
                let stops = self.branch(left, stop_at);
                let mut jumps = self.branch(right, when);
                if stop_at == when {
                    jumps.extend(stops);
                } else {
                    self.land(stops);
                }
                return jumps;
            }
            Form::Compare(comparison, ref left, ref right) => {
                self.scoped(|it| it.compare(when, comparison, left, right))
            }
            _ => Op::IfTruthy {
                when,
                value: self.scoped(|it| it.operand(condition)),
                target: 0,
            },
        };
        self.line = condition.line;
        vec![self.emit(op)]
    }

    fn compare(
        &mut self,
        when: bool,
        comparison: Comparison,
        left: &Expression,
        right: &Expression,
    ) -> Op {
        let target = 0;
        if let (Comparison::Equal, &Form::Literal(right)) = (comparison, &*right.form) {
            return Op::IfLiteral {
                when,
                left: self.operand(left),
                right,
                target,
            };
        }
        if let Some(right) = immediate(right) {
            let left = self.operand(left);
            return match comparison {
                Comparison::Equal => Op::IfEqualNumber {
                    when,
                    left,
                    right,
                    target,
                },
                Comparison::Less => Op::IfLessNumber {
                    when,
                    left,
                    right,
                    target,
                },
                Comparison::Greater => Op::IfGreaterNumber {
                    when,
                    left,
                    right,
                    target,
                },
            };
        }
        let (left, right) = self.operands(left, right);
        match comparison {
            Comparison::Equal => Op::IfEqual {
                when,
                left,
                right,
                target,
            },
            Comparison::Less => Op::IfLess {
                when,
                left,
                right,
                target,
            },
            Comparison::Greater => Op::IfGreater {
                when,
                left,
                right,
                target,
            },
        }
    }
}
