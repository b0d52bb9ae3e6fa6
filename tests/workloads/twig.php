<?php
// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// twig.php [SECONDS]: has Twig read a template and render a page again and again, and says "ready" once it is warm.
// Given a time, Excimer samples it for that long, and it then prints each function's own samples.
require '/usr/share/php/Twig/autoload.php';

const PAGE = '{% extends "base" %}{% block body %}{% for item in items %}'
    . '{% include "row" with {item: item, odd: loop.index is odd} %}{% endfor %}{% endblock %}';
const ROW = '<tr class="{{ odd ? "odd" : "even" }}"><td>{{ item.name|title }}</td>'
    . '<td>{{ item.price|number_format(2) }}</td><td>{{ item.tags|map(t => t|upper)|join(", ") }}</td></tr>';
const BASE = '<title>{{ title }}</title><table>{% block body %}{% endblock %}</table>';

$twig = new Twig\Environment(new Twig\Loader\ArrayLoader(['page' => PAGE, 'row' => ROW, 'base' => BASE]),
    ['cache' => getcwd() . '/twig-cache']);
$items = array_map(fn ($i) => ['name' => "item <$i>", 'price' => $i * 1.5, 'tags' => ['a', 'b', 'c']], range(1, 200));

function work()
{
    global $twig, $items;
    $twig->tokenize(new Twig\Source(str_repeat(ROW, 3), 'row'));
    $twig->render('page', ['title' => 'Stock', 'items' => $items]);
}

for ($i = 0; $i < 50; $i++) {
    work();
}
echo "ready\n";
while ($argc < 2) {
    work();
}
$profiler = new ExcimerProfiler();
$profiler->setEventType(EXCIMER_CPU);
$profiler->setPeriod(0.001);
$profiler->start();
// On a busy machine, Excimer's samples gather at system calls.
for ($i = 1; $i % 500 || getrusage()['ru_utime.tv_sec'] < $argv[1]; $i++) {
    work();
}
$profiler->stop();
foreach ($profiler->getLog()->aggregateByFunction() as $name => $counts) {
    echo "{$counts['self']} $name\n";
}
