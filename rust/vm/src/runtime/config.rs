//! What a VM is started with.
//!
//! None of it changes afterwards, so any thread may read it.

use std::path::PathBuf;
use std::sync::Arc;

use super::Host;
use super::native::Binding;

#[derive(Clone)]
pub struct Config {
    pub java_home: PathBuf,
    /// System properties, `java.class.path` among them.
    pub properties: Vec<(String, String)>,
    pub max_heap: usize,
    /// What `-Xss` asks for each thread, or zero.
    pub stack_size: usize,
    /// Whether `assert` is checked outside the class library.
    pub assertions: bool,
    pub flags: Flags,
    pub stress: Stress,
    pub seed: u64,
    pub natives: Vec<&'static [Binding]>,
    pub host: Arc<dyn Host>,
}

/// The rare events to make frequent.
#[derive(Clone, Copy, Debug, Default)]
pub struct Stress {
    pub gc: bool,
    pub deopt: bool,
    pub code_cache: bool,
    /// Whether to check the IR after each pass, and the heap before each full collection.
    pub verify: bool,
}

/// What the `java` launcher's flags change beyond the heap and the stacks.
#[derive(Clone, Debug)]
pub struct Flags {
    /// The options as the program is told of them. Without them it sees its properties.
    pub arguments: Option<Vec<String>>,
    /// The number of processors to report, in place of the system's.
    pub processors: Option<u32>,
    /// The most threads that a collection uses. Under the stress of collections, each one uses that many.
    pub collector_threads: Option<u32>,
    /// Whether the limits of the process's control groups count.
    pub uses_container: bool,
    /// Whether `assert` is checked in the class library.
    pub system_assertions: bool,
    /// Whether `System.gc` collects.
    pub explicit_collections: bool,
    /// Whether JNI's functions check how they are used.
    pub checks_jni: bool,
    /// The most frames in a stack trace.
    pub trace_depth: usize,
    /// A shell command to run when the heap is first exhausted.
    pub on_out_of_memory: Option<String>,
    pub after_out_of_memory: AfterOutOfMemory,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AfterOutOfMemory {
    Throw,
    Exit,
    Crash,
}

impl Default for Flags {
    fn default() -> Flags {
        Flags {
            arguments: None,
            processors: None,
            collector_threads: None,
            uses_container: true,
            system_assertions: false,
            explicit_collections: true,
            checks_jni: false,
            trace_depth: 1024,
            on_out_of_memory: None,
            after_out_of_memory: AfterOutOfMemory::Throw,
        }
    }
}
