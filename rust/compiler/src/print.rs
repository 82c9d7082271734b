//! The IR as text.

use std::fmt::Write;

use bytecode::Kind;
use layout::class::MethodId;

use crate::analysis::Cfg;
use crate::ir::{Graph, OnNull, Op, State, Test, Value};
use crate::symbol::Symbol;
use crate::world::World;

pub fn print(graph: &Graph, world: &World) -> String {
    let printer = Printer { graph, world };
    let cfg = Cfg::new(graph);
    let mut text = String::new();
    for &block in &cfg.order {
        let preds = list(graph[block].preds.iter().map(ToString::to_string));
        let header = if cfg.loop_headed_by(block).is_some() { " loop" } else { "" };
        let _ = writeln!(text, "{block}:{header} from [{preds}], frequency {:.3}", cfg.frequency[block]);
        for &value in graph[block].phis.iter().chain(&graph[block].nodes) {
            text += "    ";
            text += &printer.node(value);
            if graph[value].op.is_terminator() && !graph[block].succs.is_empty() {
                let _ = write!(text, " -> {}", list(graph[block].succs.iter().map(ToString::to_string)));
            }
            text.push('\n');
        }
    }
    text
}

fn list(items: impl Iterator<Item = String>) -> String {
    items.collect::<Vec<_>>().join(", ")
}

struct Printer<'a> {
    graph: &'a Graph,
    world: &'a World<'a>,
}

impl Printer<'_> {
    fn node(&self, value: Value) -> String {
        let node = &self.graph[value];
        let mut args = &node.args[..];
        let op = match node.op {
            Op::Phi(_) => "Phi".to_owned(),
            Op::Unary(op) => format!("{op:?}"),
            Op::Binary(op) => format!("{op:?}"),
            Op::Load(access) => format!("Load {:?} {:?} +{}", access.mode, access.ty, access.offset),
            Op::Store(access) => format!("Store {:?} {:?} +{}", access.mode, access.ty, access.offset),
            Op::New { class, .. } => format!("New {}", self.world.class(class).name),
            Op::Box { ty, .. } => format!("Box {ty:?}"),
            Op::Poll { .. } => "Poll".to_owned(),
            Op::Select(test) => format!("Select {}", self.test(test)),
            Op::Branch(test) => format!("Branch {}", self.test(test)),
            Op::Guard { test, expect, trap } => {
                format!("Guard {} {}{}", trap.reason.name(), if expect { "" } else { "not " }, self.test(test))
            }
            Op::Deoptimize(trap) => format!("Deoptimize {}", trap.reason.name()),
            Op::Call if let Op::Symbol(Symbol::Method(method)) = self.graph[args[0]].op => {
                args = &args[1..];
                format!("Call {}", self.method(method))
            }
            Op::Leaf(symbol) => format!("Leaf {}", self.symbol(symbol)),
            op => format!("{op:?}"),
        };
        let result = node.kind.map(|kind| format!("{value}: {kind:?} = ")).unwrap_or_default();
        let state = node.state.map(|state| self.state(&self.graph[state])).unwrap_or_default();
        format!("{result}{op} ({}){state}", list(args.iter().map(|&arg| self.operand(arg))))
    }

    fn test(&self, test: Test) -> String {
        let Test::Class { class, exact, null } = test else { return format!("{test:?}") };
        let or_null = if null == OnNull::Pass { "null or " } else { "" };
        format!("{or_null}{} {}", if exact { "exactly" } else { "instance of" }, self.world.class(class).name)
    }

    fn method(&self, method: MethodId) -> String {
        let facts = self.world.method(method);
        format!("{}.{}", self.world.class(facts.holder).name, facts.name)
    }

    fn symbol(&self, symbol: Symbol) -> String {
        match symbol {
            Symbol::Class(class) => format!("<id of {}>", self.world.class(class).name),
            Symbol::Record(class) => format!("<record of {}>", self.world.class(class).name),
            Symbol::Method(method) | Symbol::Leaf(method) => self.method(method),
            Symbol::Probe(_) => "<probe>".to_owned(),
            other => format!("<{other:?}>"),
        }
    }

    fn operand(&self, value: Value) -> String {
        match (self.graph[value].op, self.graph[value].kind) {
            (Op::Const(_), Some(Kind::Ref)) => "null".to_owned(),
            (Op::Const(bits), Some(Kind::Float)) => format!("{:?}f", f32::from_bits(bits as u32)),
            (Op::Const(bits), Some(Kind::Double)) => format!("{:?}", f64::from_bits(bits as u64)),
            (Op::Const(bits), _) => bits.to_string(),
            (Op::Object(object), _) => format!("object{}", object.0),
            (Op::Symbol(symbol), _) => self.symbol(symbol),
            _ => value.to_string(),
        }
    }

    fn state(&self, state: &State) -> String {
        let position = state.position();
        let method = self.world.method(self.graph.methods[position.method as usize]);
        let values = list(state.values().map(|value| self.operand(value)));
        format!("  ; {}@{} [{values}]", method.name, position.pc)
    }
}
