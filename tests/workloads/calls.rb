# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
# calls.rb FILE: once the file exists, calls getppid() 100 times by each kind of call that Ruby has.
def mark = Process.ppid
def käse = mark
def in_thread = mark
def in_fiber = mark
def recurse(depth) = depth.zero? ? mark : recurse(depth - 1) + 1

def rescued
  raise "on purpose"
rescue RuntimeError
  mark
end

def matched
  "abc" =~ /b/
  mark
end

module Shop
  module Priced
    def price = mark
  end

  class Cart
    include Priced
    @stock = 1
    def initialize = mark
    def self.total = mark
    def method_missing(_name) = mark
    define_method(:defined) { mark }
    def nested = 1.step(1) { 1.step(1) { mark } }
  end
end

anonymous = Class.new { def nameless = mark }.new
$stdout.syswrite("ready\n")
sleep 0.02 until File.exist?(ARGV[0])
(1..100).each do
  käse
  cart = Shop::Cart.new
  Shop::Cart.total
  cart.price
  cart.missing
  cart.defined
  cart.nested
  anonymous.nameless
  rescued
  matched
  recurse(200)
  Thread.new { in_thread }.join
  Fiber.new { in_fiber }.resume
end
