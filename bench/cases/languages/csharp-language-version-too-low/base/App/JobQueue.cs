namespace Jobs;

public sealed class JobQueue
{
    private readonly List<string> jobs = new();
    private readonly int capacity;

    public JobQueue(int capacity) => this.capacity = capacity;

    public int Count => jobs.Count;

    public void Add(string job)
    {
        if (jobs.Count < capacity)
        {
            jobs.Add(job);
        }
    }
}
