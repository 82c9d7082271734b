import org.jruby.embed.LocalContextScope;
import org.jruby.embed.ScriptingContainer;

/** JRuby: a script compiled once, whose blocks, mixins, hashes and strings go through invokedynamic. */
public final class JRubyScript {
    private static final String SOURCE = """
        Loan = Struct.new(:member, :title, :days)

        module Fined
          def fine(loan) = [loan.days - allowance, 0].max * 15
        end

        class Member
          include Comparable, Fined
          attr_reader :name
          def initialize(name) = @name = name
          def allowance = 21
          def <=>(other) = name <=> other.name
        end

        class Student < Member
          def allowance = super + 14
        end

        class Library
          include Enumerable
          WORDS = %w[river night garden stone winter letter house glass road salt].freeze

          def pick(limit) = (@seed = @seed * 48_271 % 2_147_483_647) % limit
          def each(&block) = @loans.each(&block)

          def state(loan)
            case loan.days
            when 0..7 then :fresh
            when 8..21 then :open
            else :late
            end
          end

          def report
            @seed = 7
            members = Array.new(300) { |i| (i % 3 == 0 ? Student : Member).new("member-#{i}") }
            @loans = Array.new(20_000) do
              title = Array.new(1 + pick(3)) { WORDS[pick(10)].capitalize }.join(' ')
              Loan.new(members[pick(300)], title, pick(60))
            end
            fines = group_by { |l| l.member.name }.transform_values { |all| all.sum { |l| l.member.fine(l) } }
            words = each_with_object(Hash.new(0)) { |l, seen| l.title.downcase.scan(/[a-z]+/) { |w| seen[w] += 1 } }
            letters = select { |l| state(l) == :late }.map do |l|
              format('%-12s %4d %s', l.member.name, l.days, l.title.gsub(/[aeiou]/, '_'))
            end
            parts = [fines.sort_by { |name, sum| [-sum, name] }.first(20), words.sort, letters.sort.uniq.first(200),
                     map { |l| state(l) }.tally.to_a, map(&:member).max.name,
                     map(&:days).each_cons(3).count { |a, b, c| a < b && b < c }]
            parts.flatten.join(',').each_byte.inject(0) { |sum, byte| (sum * 31 + byte) % 1_000_000_000_039 }
          end
        end

        Library.new
        """;

    private static ScriptingContainer ruby;
    private static Object library;

    public static long run() {
        if (ruby == null) {
            System.setProperty("jruby.compile.invokedynamic", "true");
            ruby = new ScriptingContainer(LocalContextScope.SINGLETHREAD);
            library = ruby.runScriptlet(SOURCE);
        }
        return ruby.callMethod(library, "report", Long.class);
    }

    public static void main(String[] a) {
        Harness.measure(a, JRubyScript::run);
    }
}
