"""The text of `tierup run --help`."""

USAGE = """\
usage: tierup run [options] (MAIN_CLASS | -jar FILE | -m MODULE[/MAIN_CLASS]) [arguments]

As for java:
  -cp PATH                  directories, JARs, dir/*, DEX files, APKs and maven:GROUP:ARTIFACT:VERSION,
                            separated by ':'
  -p PATH                   the module path
  -Dname=value              a system property
  -Xmx256m  -Xss8m          the largest heap; the size of a thread's stack
  -ea  -da                  assertions; -ea:a.B for one class, -ea:a.b... for a package
  -javaagent:JAR[=OPTIONS]  start a Java agent
  --add-opens, --add-exports, --add-reads, --add-modules, --patch-module, --enable-native-access
  -Xint  -Xcomp  -Xbatch    never compile; compile at first use; compile on the calling thread
  -XX:NAME=VALUE            HotSpot's limits, such as MaxRAMPercentage and ActiveProcessorCount,
                            and CompileThreshold, TieredStopAtLevel, CompileCommand and +PrintCompilation
  @FILE                     more options from a file

The JIT:
  -Xjitwarmupthreshold:N    hotness at which a method is profiled,
  -Xjitbaselinethreshold:N  given baseline code that goes on profiling (0: never),
  -Xjitthreshold:N          compiled (0: at first use),
  -Xjitosrthreshold:N       and compiled in the middle of a loop
  -Xjitleanbacklog:N        with N hot methods waiting, inline little at first (0: never)
  -Xjitsamplebatch:N        test the thresholds once per N samples
  -Xjitprithreadweight:N    a sample's weight on a priority thread,
  -Xjittransitionweight:N   and on a call between interpreted and compiled code
  -Xjitinlinecachesize:N    how many classes a profile keeps for each call
  -Xjitinitialsize:SIZE     the code cache's first capacity,
  -Xjitmaxsize:SIZE         and its largest
  -Xjitcollection:POLICY    aging, flush or off
  -Xjitmaxtier:TIER         baseline or optimized
  -Xjitonly:GLOB,...        compile only these methods (a.B.m),
  -Xjitexclude:GLOB,...     or all but these
  -Xjitdisablepass:NAME,... leave out optimisation passes
  -Xjitthreads:N  -Xjitpthreadpriority:NICE  -Xjitbackground:BOOL  -Xusejit:BOOL
  -Xjitperfmap              name compiled code for perf
  -Xjitdebuginfo            describe compiled code and classes to gdb and perf

Profiles:
  --profile FILE            precompile from FILE, and save to it
  -Xps-NAME:N               the saver's settings, as in ART

Sight:
  --log-jit                 print each event of the JIT
  --stats FILE.json         write statistics at exit
  --sample FILE             sample the run, and write folded stacks, or speedscope's format to FILE.json
  --report FILE.html        write a page of charts at exit
  -XX:DumpJITInfoOnShutdown print the JIT's state at exit
  --stress gc,deopt,code-cache  --seed N    make rare events frequent, repeatably
  --stress verify                           only check the heap and the compiler's IR, as those three also do
"""
