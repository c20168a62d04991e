using Jobs;

var queue = new JobQueue(2);
foreach (var job in new[] { "build", "test", "deploy" })
{
    queue.Add(job);
}

Console.WriteLine($"{queue.Count} jobs");
