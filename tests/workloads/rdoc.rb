# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
# rdoc.rb [SECONDS]: has RDoc document some of Ruby's library again and again, and says "ready" once it is warm.
# Given a time, stackprof samples it for that long, and it then prints the samples of each stack's last method.
require "rdoc/rdoc"

SOURCES = %w[ipaddr pp tempfile].map { |name| "#{RbConfig::CONFIG['rubylibdir']}/#{name}.rb" }

# stackprof takes no stack during a collection, so those are kept apart.
def document
  GC.disable
  RDoc::RDoc.new.document(["--quiet", "--ri", "--dry-run", "--force-update", "--op", "rdoc-out", *SOURCES])
  GC.start
end

document
$stdout.puts("ready")
$stdout.flush
document while ARGV.empty?
require "stackprof"
profile = StackProf.run(mode: :cpu, interval: 1000, raw: true, ignore_gc: true) do
  document while Process.times.utime < ARGV[0].to_i
end
# Each stack is its length, its frames from the root, and its count. A method in C counts as its caller.
while (length = profile[:raw].shift)
  frames = profile[:raw].shift(length).map { |id| profile[:frames][id] }
  puts "#{profile[:raw].shift} #{frames.reject { |frame| frame[:file] == '<cfunc>' }.last[:name]}"
end
