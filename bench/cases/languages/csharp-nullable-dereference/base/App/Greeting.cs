namespace Portal;

public static class Greeting
{
    public static string Create(int id)
    {
        try
        {
            return $"Hello, {UserDirectory.Find(id).Name}";
        }
        catch (KeyNotFoundException)
        {
            return "Hello, guest";
        }
    }
}
