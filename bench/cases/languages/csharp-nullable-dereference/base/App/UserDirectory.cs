namespace Portal;

public sealed record User(string Name);

public static class UserDirectory
{
    private static readonly Dictionary<int, User> Users = new() { [1] = new User("Ada") };

    public static User Find(int id) => Users[id];
}
