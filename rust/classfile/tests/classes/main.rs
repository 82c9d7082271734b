//! Tests of the class file front end. `TIERUP_JAVA_HOME` names the runtime whose library they read.

mod assembled;
mod library;
mod mutation;
mod support;
mod verdicts;
